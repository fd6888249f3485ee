package ping

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"
)

func listen(t *testing.T) *net.UDPConn {
	t.Helper()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func beacon(t *testing.T) string {
	conn, done := listen(t), make(chan error)
	go func() { done <- Beacon{}.Serve(t.Context(), conn) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return conn.LocalAddr().String()
}

// standIn plays another vendor's service, which sends what answer returns.
func standIn(t *testing.T, answer func(probe []byte) [][]byte) string {
	conn := listen(t)
	go func() {
		for probe := make([]byte, 1024); ; {
			size, from, err := conn.ReadFromUDP(probe)
			if err != nil {
				return
			}
			for _, reply := range answer(probe[:size]) {
				_, _ = conn.WriteToUDP(reply, from)
			}
		}
	}()
	return conn.LocalAddr().String()
}

func TestSurveyReadsEveryKindOfBeacon(t *testing.T) {
	t.Parallel()
	began := time.Now()
	var gameLiftProbes int
	results := Survey(t.Context(), map[string]string{
		"caucus": beacon(t),
		"agones": standIn(t, func(probe []byte) [][]byte { return [][]byte{bytes.TrimRight(probe, "\x00")} }),
		"gamelift": standIn(t, func(probe []byte) [][]byte {
			if gameLiftProbes++; float64(gameLiftProbes-1) > 3*time.Since(began).Seconds() {
				return nil
			}
			return [][]byte{probe}
		}),
		"playfab": standIn(t, func(probe []byte) [][]byte {
			if rest, ok := bytes.CutPrefix(probe, []byte{0xff, 0xff}); ok {
				return [][]byte{append([]byte{0, 0}, rest...)}
			}
			return nil
		}),
	})
	if len(results) != 4 {
		t.Errorf("got %v", results)
	}
	for name, result := range results {
		if result.Err != nil || result.Lost > 0 || result.Ping <= 0 {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestOnlyTrueRepliesCount(t *testing.T) {
	t.Parallel()
	const delay = spacing + 50*time.Millisecond
	beacons := map[string]string{
		"silent":    standIn(t, func([]byte) [][]byte { return nil }),
		"malformed": "no port",
		"babbling": standIn(t, func(probe []byte) [][]byte {
			wrongNumber, wrongNonce := bytes.Clone(probe), bytes.Clone(probe)
			wrongNumber[probeSize-1], wrongNonce[3] = 200, ^probe[3]
			return [][]byte{{}, probe[:4], wrongNumber, wrongNonce}
		}),
		"late and twice": standIn(t, func(probe []byte) [][]byte {
			if probe[probeSize-1] != 1 {
				return nil
			}
			time.Sleep(delay)
			return [][]byte{probe, probe}
		}),
	}
	results := Survey(t.Context(), beacons)
	if late := results["late and twice"]; late.Ping < delay || late.Lost != 2 {
		t.Errorf("one reply after %v gave %+v", delay, late)
	}
	if !errors.Is(results["silent"].Err, ErrNoReply) || !errors.Is(results["babbling"].Err, ErrNoReply) || results["malformed"].Err == nil {
		t.Errorf("got %+v", results)
	}
}

func TestMeasureLeavesOutWhatItCouldNotReach(t *testing.T) {
	t.Parallel()
	pings := Measure(t.Context(), map[string]string{"near": beacon(t), "down": standIn(t, func([]byte) [][]byte { return nil })})
	if len(pings) != 1 || pings["near"] <= 0 {
		t.Errorf("got %v", pings)
	}
}

func TestAnEndedContextEndsTheSurvey(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	address := standIn(t, func([]byte) [][]byte { cancel(); return nil })
	if err := Survey(ctx, map[string]string{"a": address})["a"].Err; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABeaconAnswersOnlyProbesAndAddsNothing(t *testing.T) {
	conn, err := net.Dial("udp", beacon(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	tooLong := prefix + string(make([]byte, maxProbe))
	for _, datagram := range []string{"", "\xff", "hello", "\x00\x00a reply", tooLong, prefix + "a probe"} {
		if _, err := conn.Write([]byte(datagram)); err != nil {
			t.Fatal(err)
		}
	}
	reply := make([]byte, 1024)
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	size, err := conn.Read(reply)
	if err != nil || string(reply[:size]) != "\x00\x00a probe" {
		t.Errorf("the first reply is %q, %v", reply[:size], err)
	}
}

func TestEachSenderHasItsOwnAllowance(t *testing.T) {
	limit, now := newLimiter(3), time.Now()
	allowed := func(addresses ...string) (n int) {
		for _, address := range addresses {
			for range 10 {
				if limit.allow(now, netip.MustParseAddr(address)) {
					n++
				}
			}
		}
		now = now.Add(time.Second)
		return n
	}
	if n := allowed("192.0.2.1", "::ffff:192.0.2.1"); n != 3 {
		t.Errorf("one address had %d replies", n)
	}
	if n := allowed("2001:db8::1", "2001:db8::2"); n != 3 {
		t.Errorf("one /64 had %d replies", n)
	}
	// Two may share a cell for a second, by chance.
	if n := max(allowed("192.0.2.1", "192.0.2.2"), allowed("192.0.2.1", "192.0.2.2")); n != 6 {
		t.Errorf("two addresses had %d replies", n)
	}
}
