//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

const fives = `
datacenter = [{name = "west"}]
queue = [{name = "five", team_size = 5, lease = "0s"}]
`

// enqueue registers a player, through any failover.
func enqueue(t *testing.T, c *client.Client, player string) (ticket api.Ticket) {
	t.Helper()
	registrytest.Eventually(t, player+" is registered", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var err error
		ticket, err = c.Register(ctx, "five", api.Registration{Player: player, Ticket: player, Version: "1", Pings: map[string]float64{"west": 20}})
		return err == nil
	})
	return ticket
}

func (p *program) expect(code int, says ...string) {
	p.t.Helper()
	got, output := p.exitCode(), p.stdout.String()+p.stderr.String()
	if got != code {
		p.t.Errorf("caucus %q exited with %d, not %d:\n%s", p.Args[1:], got, code, output)
	}
	for _, text := range says {
		if !strings.Contains(output, text) {
			p.t.Errorf("caucus %q did not say %q:\n%s", p.Args[1:], text, output)
		}
	}
}

func TestANewUserGetsAMatchByFollowingTheGreeting(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	registry := start(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	url := registry.await(`caucus status --nats (\S+)`)
	var players []*program
	for line := range strings.Lines(registry.stdout.String()) {
		if words := strings.Fields(strings.TrimSuffix(line, "&\n")); strings.Contains(line, "caucus register") {
			players = append(players, start(t, dir, words[1:]...))
		}
	}
	if len(players) != 2 {
		t.Fatalf("the greeting is:\n%s", &registry.stdout)
	}
	for _, p := range players {
		p.expect(0, "matched", "in oregon", "team 2: ")
	}

	var s api.Status
	if out := finish(t, dir, "status", "--nats", url, "--json").stdout.String(); json.Unmarshal([]byte(out), &s) != nil || s.Datacenters[0].Players != 2 {
		t.Errorf("the status is %s", out)
	}
	finish(t, dir, "cancel", "--nats", url, "-q", "duel", "--player", "ada").expect(exitFailure, "too late")
	for _, route := range []string{"/healthz", "/readyz", "/metrics"} {
		if code := registry.get(route); code != http.StatusOK {
			t.Errorf("%s gives %d", route, code)
		}
	}
	finish(t, dir, "serve", "--listen", "127.0.0.1:0").expect(exitFailure, "another caucus is using the data folder")
	finish(t, dir, "serve", "--listen", strings.TrimPrefix(url, "nats://"), "--data", "other").expect(exitFailure, "address already in use")
	registry.signal(syscall.SIGTERM)
	registry.expect(0)
}

func TestTheGreetingSuitsAQueueThatNeedsASkill(t *testing.T) {
	t.Parallel()
	dir := workspace(t, `datacenter = [{name = "west"}]
queue = [{name = "ranked", skill = {range = 100}}]`)
	suggested := start(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "").await(`caucus (register .*)\n`)
	finish(t, dir, strings.Fields(suggested+" --no-wait")...).expect(0, "queued")
}

func TestRegisterSaysHowItsTicketEnded(t *testing.T) {
	t.Parallel()
	dir, url := t.TempDir(), registrytest.Start(t, `datacenter = [{name = "west"}]
queue = [{name = "casual"}, {name = "brief", timeout = "300ms"}]`).URL
	caucus := func(command string, args ...string) *program {
		return start(t, dir, append([]string{command, "--nats", url}, args...)...)
	}
	interrupted, cancelled := caucus("register", "--player", "ada", "--ping", "west=20,mars=1"), caucus("register", "--player", "bo", "--ping", "west=20")
	interrupted.await("queued.*ignored.*: mars")
	cancelled.await("queued")
	interrupted.signal(os.Interrupt)
	interrupted.expect(exitInterrupted)
	caucus("cancel", "--player", "bo").expect(0, "cancelled")
	cancelled.expect(exitUnmatched, "cancelled")
	caucus("register", "--player", "cy", "--ping", "west=20", "--queue", "brief", "--json").expect(exitUnmatched, `"state":"expired"`, "too few")
	caucus("register", "--player", "cy", "--ping", "west=20", "--queue", "brief", "--ticket", "cy-2", "--timeout", "0").expect(exitUnmatched, "expired")
	caucus("register", "--player", "cy", "--ping", "west=20", "--queue", "brief", "--ticket", "cy-2", "--no-wait").expect(exitUnmatched, "expired")
	caucus("register", "--player", "di", "--ping", "west=20", "--timeout", "3s", "--json").expect(exitUnmatched, `"state":"cancelled"`)
	caucus("register", "--player", "di", "--ping", "west=999", "--json").expect(exitFailure, `"code":"no_datacenter"`)

	write(t, dir, "party.json", "\uFEFF"+`{"ticket": "\u001b[2J", "wait": 30, "party": [{"player": "eve", "pings": {"west": 9}}, {"player": "fay", "pings": {"west": 8}}]}`+"\r\n")
	caucus("register", "--file", "party.json", "--no-wait").expect(0, `ticket \x1b[2J: queued`)
	caucus("status", "--json").expect(0, `"name":"casual","shard":"main","waiting":2,`)
	caucus("drain", "queue", "casual").expect(0, "drained: queue casual")
	caucus("drain", "queue", "CASUAL", "--undo").expect(0, "nothing is drained")
}

func TestMistakesAreNamedAndHaveHonestExitCodes(t *testing.T) {
	t.Parallel()
	dir := workspace(t, fives)
	write(t, dir, "bad.toml", fives+"colour = 1\n[limits]\ntickets = 0\n")
	finish(t, dir, "check").expect(0, "1 datacenter, 1 queue")
	finish(t, dir, "check", "bad.toml", "--json").expect(exitFailure, `"line":4`, `"line":6`)
	finish(t, dir, "serve", "--config", "bad.toml").expect(exitFailure, "bad.toml:4: colour: unknown key", "bad.toml:6: limits.tickets")
	finish(t, dir, "sevre").expect(exitUsage, `no command "sevre"`)
	finish(t, dir, "status", "--jsno").expect(exitUsage, "jsno")
	finish(t, dir, "serve", "caucus.toml").expect(exitUsage, "unexpected argument")
	finish(t, dir, "register", "--player", "ada", "--ping", "west").expect(exitUsage, "DATACENTER=MS")
	finish(t, dir, "version", "--json").expect(0, `"journal_format":2`)

	absent := finish(t, dir, "status", "--nats", "nats://me:hush@"+freeAddress())
	if absent.expect(exitFailure, "caucus serve"); strings.Contains(absent.stderr.String(), "hush") {
		t.Errorf("the password was printed: %s", &absent.stderr)
	}
	plain, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	plain.Start()
	defer plain.Shutdown()
	plain.ReadyForConnections(time.Minute)
	finish(t, dir, "serve", "--nats", plain.ClientURL()).expect(exitFailure, "does not offer JetStream")
	finish(t, dir, "status", "--nats", plain.ClientURL()).expect(exitFailure, "no registry answers")
}

func TestNineSurviveAKillAndPlayWithATenth(t *testing.T) {
	t.Parallel()
	dir, address := workspace(t, fives), freeAddress()
	first := start(t, dir, "serve", "--listen", address, "--fsync")
	c := registrytest.Client(t, first.url())
	for i := range 9 {
		enqueue(t, c, fmt.Sprint("p", i))
	}
	acknowledged := time.Now()
	first.kill()

	start(t, dir, "serve", "--listen", address).url()
	atLeast := time.Since(acknowledged).Seconds()
	match := enqueue(t, c, "tenth").Match
	if oldest := enqueue(t, c, "p0"); match == nil || oldest.Match == nil || oldest.Match.ID != match.ID || oldest.Waited < atLeast {
		t.Errorf("the tenth has %+v, and the first %+v", match, oldest)
	}
}

func TestARegistryOutlastsARestartOfItsNATS(t *testing.T) {
	t.Parallel()
	// The embedded server stands for an existing one: its own registry serves another shard.
	dir, address := workspace(t, fives), freeAddress()
	write(t, dir, "other.toml", `datacenter = [{name = "west"}]
queue = [{name = "five", team_size = 5}, {name = "other", shard = "other"}]`)
	natsArgs := []string{"serve", "--config", "other.toml", "--shard", "other", "--listen", address}
	nats := start(t, dir, natsArgs...)
	c := registrytest.Client(t, start(t, dir, "serve", "--nats", nats.url()).url())
	for i := range 9 {
		enqueue(t, c, fmt.Sprint("p", i))
	}
	nats.kill()
	start(t, dir, natsArgs...)
	if ticket := enqueue(t, c, "tenth"); ticket.State != api.Matched {
		t.Errorf("the tenth is %+v", ticket)
	}
}

func TestANodeWithNoRouteSendsItsClientsElsewhere(t *testing.T) {
	t.Parallel()
	listen, cluster, elsewhere := freeAddress(), freeAddress(), registrytest.NATS(t)
	start(t, workspace(t, "datacenter = [{name = 'west'}]\nqueue = [{name = 'q'}]"),
		"serve", "--name", "a", "--http", "", "--listen", listen, "--cluster", cluster, "--routes", cluster+","+freeAddress()+","+freeAddress())
	var conn *nats.Conn
	registrytest.Eventually(t, "the node takes a client", func() bool {
		conn, _ = nats.Connect(listen)
		return conn != nil
	})
	conn.Close()

	conn = registrytest.Connect(t, listen+","+elsewhere, nats.DontRandomize())
	if conn.ConnectedServerName() != "a" {
		t.Fatalf("the client began on %s", conn.ConnectedUrl())
	}
	registrytest.Eventually(t, "the client has moved", func() bool { return conn.ConnectedUrl() == elsewhere })
}

func TestNothingThatAPausedLeaderDecidesGetsOut(t *testing.T) {
	t.Parallel()
	dir, url := workspace(t, fives), registrytest.NATS(t)
	old := start(t, dir, "serve", "--nats", url, "--name", "old")
	old.url()
	start(t, dir, "serve", "--nats", url, "--name", "new").url()
	c, conn := registrytest.Client(t, url), registrytest.Connect(t, url)
	for i := range 9 {
		enqueue(t, c, fmt.Sprint("p", i))
	}
	everything, err := conn.SubscribeSync(">")
	if err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}

	// On waking, the old leader finds a tenth player in its socket, and nine that it believes are waiting.
	old.signal(syscall.SIGSTOP)
	if _, err := syscall.Wait4(old.Process.Pid, nil, syscall.WUNTRACED, nil); err != nil { // until every thread has stopped
		t.Fatal(err)
	}
	match := enqueue(t, c, "tenth").Match
	old.signal(syscall.SIGCONT)
	old.await("(?s)no longer the leader.*standing by")

	heard := 0
	for pending, _, _ := everything.Pending(); pending > 0; pending-- {
		var m struct {
			ID    string
			Match struct{ ID string }
		}
		msg, _ := everything.NextMsg(time.Minute)
		if json.Unmarshal(msg.Data, &m) != nil || strings.HasPrefix(msg.Subject, "$JS") || msg.Subject == "caucus.process" {
			continue
		}
		if m.ID+m.Match.ID == match.ID {
			heard++
		} else if m.ID+m.Match.ID != "" {
			t.Errorf("a second match got out on %s: %s", msg.Subject, msg.Data)
		}
	}
	if heard == 0 {
		t.Error("the one match was not heard either")
	}
}

func TestSIGHUPReloadsAGoodConfigAndRefusesABadOne(t *testing.T) {
	t.Parallel()
	dir := workspace(t, fives)
	registry := start(t, dir, "serve", "--listen", "127.0.0.1:0")
	c := registrytest.Client(t, registry.url())
	enqueue(t, c, "ada")

	write(t, dir, "caucus.toml", strings.Replace(fives, "5", "0", 1))
	registry.signal(syscall.SIGHUP)
	registry.await(`refused, and the old one stays.*caucus.toml:3`)
	if ticket := enqueue(t, c, "bo"); ticket.State != api.Queued {
		t.Fatalf("under the old config, the second of ten is %+v", ticket)
	}

	write(t, dir, "caucus.toml", strings.Replace(fives, "5", "1", 1))
	registry.signal(syscall.SIGHUP)
	registrytest.Eventually(t, "the two are matched", func() bool { return enqueue(t, c, "ada").State == api.Matched })
}

func TestTheDemoFormsMatchesAndStopsByItself(t *testing.T) {
	t.Parallel()
	finish(t, t.TempDir(), "demo", "--duration", "4s", "--rate", "60").expect(0, "match in ", "DATACENTER", "STARTING", "casual")
}

func TestTheNATSCLICanFollowTheProtocolPage(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("nats"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs the nats CLI: go install github.com/nats-io/natscli/nats@v0.5.0")
	}
	page, err := os.ReadFile(filepath.FromSlash("../../docs/protocol.md"))
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, block := range strings.Split(string(page), "```sh\n")[1:] {
		commands, _, _ := strings.Cut(block, "```")
		script.WriteString(commands)
	}
	dir := t.TempDir()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "NATS_URL=" + start(t, dir, "serve", "--listen", "127.0.0.1:0").url()}
	out, err := shell.CombinedOutput()
	if text := string(out); err != nil || strings.Count(text, `"state":"matched"`) != 3 || !strings.Contains(text, `"pings":{"ada":31,"bo":12}`) || !strings.Contains(text, `"players":2`) {
		t.Errorf("%v:\n%s", err, out)
	}
}
