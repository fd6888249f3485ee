//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// stock is a server that prints its arguments. The test opens its port, and so says when it has booted.
func stock(t *testing.T, script string, arguments ...string) Config {
	config := configFor(t, `printf '%s\n' "$@"; `+script)
	config.Command = slices.Concat(config.Command, []string{"game", "{match}"}, arguments)
	config.Ports.Last = config.Ports.First
	return config
}

type allocation struct {
	manager.Server
	err error
}

// begin allocates a match, and returns once its server runs.
func begin(t *testing.T, p *Provider, match string) <-chan allocation {
	done := make(chan allocation, 1)
	go func() {
		r := roster(match, "s")
		r.Values = map[string]string{"map": "King's {port} Row"}
		s, err := p.Allocate(t.Context(), r)
		done <- allocation{s, err}
	}()
	eventually(t, "its server runs", func() bool { return strings.Contains(output(p.config), match+"\n") })
	return done
}

func output(config Config) (all string) {
	for _, log := range logs(config) {
		text, _ := os.ReadFile(log)
		all += string(text)
	}
	return all
}

func openPort(t *testing.T, config Config) net.PacketConn {
	conn, err := net.ListenPacket("udp", fmt.Sprint("127.0.0.1:", config.Ports.First))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func someRounds(t *testing.T, p *Provider) {
	p.mu.Lock()
	defer p.mu.Unlock()
	rounds := 0
	check(t, p.await(t.Context(), func() bool { rounds++; return rounds > 6 }))
}

func stillBooting(t *testing.T, p *Provider, done <-chan allocation) {
	t.Helper()
	if someRounds(t, p); len(done) > 0 {
		t.Fatalf("it was confirmed too soon: %+v", <-done)
	}
}

func wantEnding(t *testing.T, p *Provider, how api.How) {
	t.Helper()
	const match = "m"
	eventually(t, match+" has ended", func() bool { return p.Outbox().Has(match) })
	for _, e := range p.Outbox().Waiting() {
		if e.Match == match && (e.How != how || e.Queue != "duel") {
			t.Errorf("it ended as %+v, want %s", e, how)
		}
	}
}

func TestAStockServerStartsForItsMatchAndHasItOnceItsPortIsOpen(t *testing.T) {
	t.Parallel()
	config := stock(t, `echo "$5" > "$0"; `+linger, "{queue}", "-n={players}", "{Attribute.Map}", "{password}", "${match}")
	given := filepath.Join(t.TempDir(), "password")
	config.Command[3] = given
	p, stop := run(t, config)
	if p.Scale("1", 5); p.BootsWithin() != config.BootTimeout || p.Limit() != 1 {
		t.Errorf("it boots within %v, and has room for %d", p.BootsWithin(), p.Limit())
	}
	done := begin(t, p, "m-1")
	stillBooting(t, p, done)
	await(t, p, 0, 1)
	if _, err := p.Allocate(t.Context(), roster("m-2", "s")); err == nil || !strings.Contains(err.Error(), "lists no values for map") {
		t.Errorf("a queue without values gave %v", err)
	}

	openPort(t, config)
	got := <-done
	check(t, got.err)
	eventually(t, "it has the players' password", func() bool {
		text, _ := os.ReadFile(given)
		return len(got.Password) == passwordLength && string(text) == got.Password+"\n"
	})
	eventually(t, "its log shows all its arguments but that", func() bool {
		return output(config) == "m-1\nduel\n-n=1\nKing's {port} Row\n************\n${match}\n"
	})

	stop()
	p, _ = run(t, config)
	if again := <-begin(t, p, "m-1"); again != got {
		t.Errorf("after a restart %+v became %+v", got, again)
	}
}

func TestABootOutlastsItsManager(t *testing.T) {
	t.Parallel()
	config := stock(t, linger)
	p, stop := run(t, config)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Allocate(ctx, roster("m", "s")); err == nil {
		t.Fatal("it was confirmed with its port shut")
	}
	stop()
	p, _ = run(t, config)
	if _, err := p.Allocate(t.Context(), roster("another", "s")); !errors.Is(err, manager.ErrFull) {
		t.Errorf("with no port free: %v", err)
	}
	done := begin(t, p, "m")
	stillBooting(t, p, done)
	openPort(t, config)
	if got := <-done; got.err != nil || got.Password != "" || len(logs(config)) != 1 {
		t.Errorf("got %+v, from %d servers", got, len(logs(config)))
	}
}

func TestAServerThatNeverComesUpIsRefusedAndFreesItsPort(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		script  string
		timeout time.Duration
	}{"exit status 3": {"exit 3", time.Minute}, "did not open its port": {linger, 100 * time.Millisecond}} {
		config := stock(t, c.script)
		config.BootTimeout = c.timeout
		p, _ := run(t, config)
		if _, err := p.Allocate(t.Context(), roster("m", "s")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if await(t, p, 0, 0); p.Outbox().Has("m") {
			t.Error("a match that never began has ended")
		}
	}
}

func TestAQueryConfirmsAServerAndStopsItWhenItIsEmpty(t *testing.T) {
	t.Parallel()
	for how, players := range map[api.How]string{api.Abandoned: "", api.Finished: "ada\n"} {
		t.Run(string(how), func(t *testing.T) {
			t.Parallel()
			config, dir := stock(t, linger), t.TempDir()
			config.Query, config.EmptyFor = "grep -c . "+dir+"/{match}", 100*time.Millisecond
			put := func(players string) {
				check(t, errors.Join(os.WriteFile(dir+"/draft", []byte(players), 0o600), os.Rename(dir+"/draft", dir+"/m")))
			}
			p, stop := run(t, config)
			done := begin(t, p, "m")
			openPort(t, config)
			stillBooting(t, p, done)
			put(players)
			check(t, (<-done).err)
			if players != "" {
				someRounds(t, p)
				await(t, p, 0, 1)
				stop() // the next manager must know that somebody came
				put("")
				p, _ = run(t, config)
			}
			wantEnding(t, p, how)
			if left := running(t, config); len(left) > 0 {
				t.Errorf("%s still runs", left[0].id())
			}
		})
	}
}

func TestAServerIsAskedByA2S(t *testing.T) {
	t.Parallel()
	config := stock(t, linger)
	config.Query, config.EmptyFor = " A2S", 100*time.Millisecond
	p, _ := run(t, config)
	done := begin(t, p, "m")
	conn := openPort(t, config)
	go func() {
		for {
			_, from, err := conn.ReadFrom(make([]byte, 100))
			if err != nil {
				return
			}
			_, _ = conn.WriteTo([]byte("\xff\xff\xff\xffI\x11name\x00map\x00folder\x00game\x00\x00\x00\x02\x10\x02"), from) // two bots
		}
	}()
	check(t, (<-done).err)
	wantEnding(t, p, api.Abandoned)
}

func TestOnlyAnUnbrokenSpellOfEmptinessOrSilenceEndsAMatch(t *testing.T) {
	// A query each second finds so many players, or with ? fails. Three seconds are allowed.
	for answers, want := range map[string]api.How{
		"000": "", "0000": api.Abandoned, "10000": api.Finished, "0001000": "", "0???": "", "0??0": api.Abandoned, "1????": api.Crashed, "???1???": "",
	} {
		var o occupancy
		var got api.Ending
		for i, answer := range answers {
			now, ending := time.Unix(int64(i), 0), (*api.Ending)(nil)
			if answer == '?' {
				ending = o.unanswered(now, 3*time.Second)
			} else {
				ending = o.answered(now, int(answer-'0'), strings.Contains(answers[:i], "1"), 3*time.Second)
			}
			if ending != nil {
				got = *ending
			}
		}
		if got.How != want {
			t.Errorf("%s gave %+v, want %q", answers, got, want)
		}
	}
}

func TestOpenPortsAreFoundWithOrWithoutTheKernelsTables(t *testing.T) {
	config := configFor(t, "")
	udp, tcp, shut := config.Ports.First, config.Ports.First+1, config.Ports.First+2
	openPort(t, config)
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", tcp))
	check(t, err)
	defer listener.Close()
	for name, find := range map[string]func([]int) map[int]netip.Addr{"listeners": listeners, "knock": knock} {
		if open := find([]int{udp, tcp, shut}); len(open) != 2 || open[udp] != loopback || open[tcp] != loopback {
			t.Errorf("%s found %v", name, open)
		}
	}
}
