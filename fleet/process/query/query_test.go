package query

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

// source is an answer of the Source engine's, with these players, seats and bots.
func source(counts string) string {
	return a2sAnswer + "\x11name\x00de_dust\x00cstrike\x00Counter-Strike\x00\xf0\x00" + counts + "dl\x00\x011.0.0.22\x00"
}

const (
	goldSrc = a2sGoldSrcAnswer + "127.0.0.1:27015\x00name\x00crossfire\x00valve\x00Half-Life\x00\x05\x10\x2fDL\x00"
	info    = unconnected + "infoResponse\n"
	fault   = -1
)

var (
	a2sReplies = map[string]int{
		source("\x05\x10\x00"): 5, source("\x05\x10\x04"): 1, source("\x04\x10\x04"): 0, source("\x01\x10\x04"): 1, source("\x00\x10\x04"): 0,
		goldSrc + "\x00\x01\x02": 3, goldSrc + "\x01link\x00download\x00\x00" + "vvvvssss\x00\x01" + "\x01\x04": 1,
		source("")[:30]: fault, goldSrc: fault, a2sChallenge: fault, "": fault, info: fault,
	}
	quake3Replies = map[string]int{
		info + `\g_humanplayers\0\clients\3`: 0, info + `\clients\3\G_HumanPlayers\2` + "\n": 2, info + `\clients\3\bots\1`: 2, info + `\clients\3`: 3,
		info + `\hostname\clients\0\x\clients\2`: 2, info + `\hostname\x`: fault, info + `\clients\-1`: fault, info + `\clients`: fault, source(""): fault,
	}
)

func TestBotsAreNotPlayersAndABadReplyIsNoCount(t *testing.T) {
	expect := func(reply string, want, got int, err error) {
		if (err != nil) != (want == fault) || err == nil && got != want {
			t.Errorf("%q gave %d, %v; want %d", reply, got, err, want)
		}
	}
	for reply, want := range a2sReplies {
		got, err := parseA2S([]byte(reply))
		expect(reply, want, got, err)
	}
	for reply, want := range quake3Replies {
		got, err := parseQuake3(reply)
		expect(reply, want, got, err)
	}
}

// standIn is a server that answers each packet, unless the answer is "".
func standIn(t *testing.T, answer func(request string) string) netip.AddrPort {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		for request := make([]byte, 1400); ; {
			n, from, err := conn.ReadFromUDP(request)
			if err != nil {
				return
			} else if reply := answer(string(request[:n])); reply != "" {
				_, _ = conn.WriteToUDP([]byte(reply), from)
			}
		}
	}()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort()
}

func TestA2SAnswersAChallenge(t *testing.T) {
	server := standIn(t, func(request string) string {
		if request != "\xff\xff\xff\xffTSource Engine Query\x00\x0a\x00\x5e\xea" {
			return "\xff\xff\xff\xffA\x0a\x00\x5e\xea"
		}
		return source("\x05\x10\x02")
	})
	if got, err := A2S(t.Context(), server); got != 3 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	if _, err := A2S(t.Context(), standIn(t, func(string) string { return a2sChallenge + "more" })); err == nil || !strings.Contains(err.Error(), "challenges") {
		t.Errorf("endless challenges gave %v", err)
	}
}

func TestSilenceIsAnError(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Quake3(ctx, standIn(t, func(string) string { return "" })); err == nil {
		t.Error("it was taken for a count")
	}
}

func FuzzA2S(f *testing.F) {
	for reply := range a2sReplies {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		whole, err := parseA2S(reply)
		if whole < 0 || whole > 255 || err != nil && whole != 0 {
			t.Errorf("it gave %d, %v", whole, err)
		}
		if part, err := parseA2S(reply[:len(reply)*3/4]); err == nil && part != whole {
			t.Errorf("a part gave %d, and the whole %d", part, whole)
		}
	})
}

func FuzzQuake3(f *testing.F) {
	for reply := range quake3Replies {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if n, err := parseQuake3(reply); n < 0 || err != nil && n != 0 {
			t.Errorf("it gave %d, %v", n, err)
		}
	})
}
