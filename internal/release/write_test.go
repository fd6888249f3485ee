//go:build unix

package release

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/loopback"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

var (
	binaries = flag.String("release.bin", "", "write fixtures with the caucus and example-server in this folder")
	output   = flag.String("release.out", "", "the folder to write them to")
)

// TestWriteFixtures is how the latest release's fixtures were made. See testdata/README.md.
func TestWriteFixtures(t *testing.T) {
	if *binaries == "" || *output == "" {
		t.Skip("it needs -release.bin and -release.out")
	}
	config, err := filepath.Abs(releases[len(releases)-1].path("caucus.toml"))
	check(t, err)
	address, err := loopback.FreeAddress()
	check(t, err)

	w := &writer{T: t, url: "nats://" + address}
	stop := w.start("serve", "--config", config, "--data", "data", "--listen", address, "--http", "", "--name", "release", "--record", "trace.jsonl")
	w.conn = registrytest.Connect(t, w.url, nats.RetryOnFailedConnect(true))
	w.ratings()
	w.checkpoint()
	w.tickets()
	w.shapes()
	w.runningServers()
	w.lobbies()
	w.fleet()
	w.ask("caucus.drain", `{"host": "virginia/rack-9"}`)
	w.ask("caucus.drain", `{"datacenter": "tokyo"}`)
	w.ask("caucus.drain", `{"version": "0.9"}`)
	w.ask("caucus.drain", `{"queue": "duel"}`)
	w.ask("caucus.drain", `{"queue": "duel", "undo": true}`)
	check(t, w.command("backup", "--nats", w.url, "backup.zip").Run())
	stop()

	for _, command := range []string{
		"init --host caucus.example.com",
		"creds --role fleet --name oregon --out fleet.token",
		"creds --role operator --name gone --out keys/node/revoked",
		"pass --player ada --skill 1720 --with bo=1410 --version 1.4 --queue ranked --ticket ada-1 --data [7] --out pass.token",
	} {
		check(t, w.command(strings.Fields("keys "+command+" --dir keys")...).Run())
	}
}

type writer struct {
	*testing.T
	url  string
	conn *nats.Conn
}

func (w *writer) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), filepath.Join(*binaries, "caucus"), args...)
	cmd.Dir, cmd.Stderr = *output, w.Output()
	return cmd
}

func (w *writer) start(args ...string) (stop func()) {
	cmd := w.command(args...)
	check(w, cmd.Start())
	return func() {
		check(w, cmd.Process.Signal(syscall.SIGTERM))
		check(w, cmd.Wait())
	}
}

// A reply has the fields of any kind of reply.
type reply struct {
	api.Ticket
	Migration *api.Migration
	Error     *api.Error
}

func (w *writer) ask(subject, format string, args ...any) (r reply) {
	w.Helper()
	registrytest.Eventually(w, subject+" answers", func() bool {
		msg, err := w.conn.Request(subject, fmt.Appendf(nil, format, args...), time.Minute)
		if err != nil {
			return false
		}
		r = reply{}
		_ = json.Unmarshal(msg.Data, &r) // a receipt's match is not a ticket's
		return r.Error == nil || r.Error.Code != api.ErrBusy
	})
	if r.Error != nil {
		w.Fatal(r.Error)
	}
	return r
}

func (w *writer) ratings() {
	w.ask("caucus.ratings.import.ranked", `{"ratings": [{"player": "ada", "rating": 1720, "deviation": 80, "matches": 41}, {"player": "bo", "rating": 1410}]}`)
	w.ask("caucus.result.ranked", `{"match": "m-1", "teams": [["ada", "bo"], ["cy", "di"]], "places": [2, 1]}`)
	// So many outdated entries have the log written again, and its start dropped.
	repeats := strings.Repeat(`,{"player": "zed", "rating": 900}`, api.MaxRatings)[1:]
	for range 21 {
		w.ask("caucus.ratings.import.ranked", `{"ratings": [%s]}`, repeats)
	}
	time.Sleep(time.Second)
	w.ask("caucus.result.ranked", `{"match": "m-2", "teams": [["cy"], ["zed"]], "places": [1, 2]}`)
	w.ask("caucus.ratings.season.ranked", `{"season": 2, "keep": 0.25}`)
	w.ask("caucus.result.ranked", `{"match": "m-3", "round": 2, "teams": [["ada"], ["zed"]], "places": [1, 2], "leavers": ["zed"]}`)
}

// checkpoint has the journal restate two recent matches, of which one is over.
func (w *writer) checkpoint() {
	const duellist = `{"ticket": "%s-1", "player": %[1]q, "version": "1.3", "pings": {"oregon": 9}, "wait": %d}`
	w.ask("caucus.register.duel", duellist, "rex", 0)
	w.ask("caucus.register.duel", duellist, "sal", 30)
	w.ask("caucus.register.duel", duellist, "tam", 0)
	over := w.ask("caucus.register.duel", duellist, "uma", 30)
	w.ask("caucus.server.oregon.end.duel", `{"match": %q}`, over.Match.ID)

	js, err := jetstream.New(w.conn)
	check(w, err)
	for trimmed := false; !trimmed; {
		w.ask("caucus.drain", `{"version": %q, "undo": true}`, strings.Repeat("x", api.MaxText))
		stream, err := js.Stream(w.Context(), "CAUCUS_JOURNAL_MAIN")
		check(w, err)
		trimmed = stream.CachedInfo().State.FirstSeq > 1
	}
}

func member(player, role string, ping int) string {
	return fmt.Sprintf(`"player": %q, "pings": {"oregon": %d, "tokyo": 7.5}, "roles": [%q], "attributes": {"platform": "pc"},
		"cross_play": ["platform"], "avoid": ["troll"], "friends": ["pal"], "data": {"hat": 1}`, player, ping, role)
}

func (w *writer) tickets() {
	w.ask("caucus.register.duel", `{"ticket": "eve-1", "player": "eve", "version": "1.4", "pings": {"oregon": 31, "tokyo": 12}, "skill": 7, "attributes": {"map": ["dust", "nuke"]}, "data": [1]}`)
	duel := w.ask("caucus.register.squads", `{"ticket": "fay-1", "player": "fay", "version": "1.4", "pings": {"oregon": 44.5}, "attributes": {"map": "nuke"}, "also": ["duel"], "wait": 30}`)
	w.ask("caucus.result.duel", `{"match": %q, "teams": [["eve"], ["fay"]], "places": [1, 2]}`, duel.Match.ID)
	w.ask("caucus.register.duel", `{"ticket": "gus-1", "player": "gus", "version": "1.5", "pings": {"oregon": 20}, "wait": 0.2}`)
	w.ask("caucus.register.brief", `{"ticket": "quin-1", "player": "quin", "version": "1.4", "pings": {"oregon": 20}, "wait": 30}`)

	// A ready check that is declined leaves the first party waiting.
	first := fmt.Sprintf(`"ticket": "ada-1", "version": "1.4", "party": [{%s}, {%s}]`, member("ada", "tank", 21), member("bo", "healer", 22))
	w.ask("caucus.register.ranked", `{%s}`, first)
	offer := w.ask("caucus.register.ranked", `{"ticket": "cy-1", "version": "1.4", "party": [{%s}, {%s}], "wait": 30}`, member("cy", "tank", 23), member("di", "healer", 24))
	w.ask("caucus.register.ranked", `{%s, "accept": %q}`, first, offer.ReadyCheck.Match)
	w.ask("caucus.cancel.ranked", `{"ticket": "cy-1"}`)
}

// shapes has a match with bots on a kind of server, and leaves a squad waiting.
func (w *writer) shapes() {
	orders, err := w.conn.SubscribeSync("_INBOX.rack-2")
	check(w, err)
	check(w, w.conn.Publish("caucus.capacity.virginia", []byte(`{"host": "rack-2", "kind": "large", "inbox": "_INBOX.rack-2", "versions": [{"version": "1.4", "ready": 1}]}`)))
	w.ask("caucus.register.hunt", `{"ticket": "vic-1", "player": "vic", "version": "1.4", "pings": {"virginia": 35}, "skill": 1200, "sides": [1]}`)
	var order api.HostOrder
	for order.Allocation == nil {
		msg, err := orders.NextMsg(time.Minute)
		check(w, err)
		check(w, json.Unmarshal(msg.Data, &order))
	}
	w.ask(order.Allocation.Confirm, `{"match": %q, "address": "rack-2.example.com:7777", "server": "s-1", "secret": "hush"}`, order.Allocation.ID)
	w.ask("caucus.register.squads", `{"ticket": "wyn-1", "player": "wyn", "version": "1.6", "pings": {"oregon": 36}, "skill": 900, "no_fill": true, "also": ["ranked"]}`)
}

// lobbies opens a private server, and has tickets name it in each way.
func (w *writer) lobbies() {
	const guest = `{"ticket": "%s-1", "player": %[1]q, "version": "1.4", "pings": {"oregon": 37}, "attributes": {"map": "dust"}, "join": {"code": "k3x9", %s}, "wait": 30}`
	opened := w.ask("caucus.register.lobby", guest, "xan", `"create": true`)
	w.ask("caucus.register.lobby", guest, "yul", `"player": "xan"`)
	w.ask("caucus.register.lobby", guest, "zoe", fmt.Sprintf(`"server": %q`, opened.Match.ID))
}

func (w *writer) runningServers() {
	const server = `"server": %q, "version": "1.4", "address": "%[1]s.example.com:7777", "secret": "secret-of-%[1]s"`
	w.ask("caucus.server.oregon.report.plaza", `{`+server+`, "players": [{"player": "hal", "role": "tank", "skill": 1500, "league": 5, "attributes": {"platform": "pc"}}]}`, "harbor")
	w.ask("caucus.register.plaza", `{"ticket": "ivy-1", "version": "1.4", "party": [{%s}, {%s}], "wait": 30}`, member("ivy", "tank", 25), member("jo", "healer", 26))
	w.ask("caucus.register.plaza", `{"ticket": "kit-1", "version": "1.4", %s, "wait": 30}`, member("kit", "healer", 27))
	w.ask("caucus.cancel.plaza", `{"ticket": "kit-1"}`)

	const seat, position = `{"player": %q, "pings": {"oregon": 28}, "data": {"pet": 2}}`, `{"player": %q, "x": 1250, "y": 2750}`
	w.ask("caucus.server.oregon.report.frontier", `{`+server+`, "players": [`+seat+`, `+seat+`], "positions": [`+position+`, `+position+`]}`, "east", "lu", "max", "lu", "max")
	w.ask("caucus.server.oregon.report.frontier", `{`+server+`, "players": [`+seat+`], "positions": [`+position+`]}`, "west", "ned", "ned")
	w.ask("caucus.register.frontier", `{"ticket": "abe-1", "player": "abe", "version": "1.7", "pings": {"oregon": 38}, "position": {"x": 10.5, "y": 20}}`)
	var offer *api.Migration
	registrytest.Eventually(w, "a migration is offered", func() bool {
		time.Sleep(200 * time.Millisecond)
		offer = w.ask("caucus.server.oregon.update.frontier", `{"server": "west"}`).Migration
		return offer != nil
	})
	for _, id := range []string{"east", "west"} {
		w.ask("caucus.server.oregon.update.frontier", `{"server": %q, "accept": %q}`, id, offer.ID)
	}
}

// fleet has one match refused, and then hosted by a real manager.
func (w *writer) fleet() {
	offers, err := w.conn.SubscribeSync("caucus.alloc.virginia")
	check(w, err)
	check(w, w.conn.Publish("caucus.capacity.virginia", []byte(`{"versions": [{"version": "1.4", "ready": 1}]}`)))
	const registration = `{"ticket": "%s-1", "player": %[1]q, "version": "1.4", "pings": {"virginia": %d}, "attributes": {"map": "dust"}, "data": "hi", "wait": %d}`
	w.ask("caucus.register.duel", registration, "oz", 33, 0)
	w.ask("caucus.register.duel", registration, "pia", 34, 0)
	msg, err := offers.NextMsg(time.Minute)
	check(w, err)
	var offer api.Allocation
	check(w, json.Unmarshal(msg.Data, &offer))
	w.ask(offer.Confirm, `{"match": %q, "refused": "no server is ready"}`, offer.ID)

	stop := w.start("fleet", "process", "--nats", w.url, "--datacenter", "virginia", "--version", "1.4", "--name", "rack-1", "--dir", "fleet", "--ports", "27310-27311",
		"--keep-spares", "--", filepath.Join(*binaries, "example-server"))
	if ticket := w.ask("caucus.register.duel", registration, "oz", 33, 30); ticket.State != api.Matched {
		w.Fatalf("the ticket is %s", ticket.State)
	}
	stop()
	records, err := filepath.Glob(filepath.Join(*output, "fleet/servers/*/server.json"))
	check(w, err)
	for _, path := range records {
		var server struct{ PID int }
		data, err := os.ReadFile(path)
		check(w, err)
		check(w, json.Unmarshal(data, &server))
		check(w, syscall.Kill(server.PID, syscall.SIGKILL))
	}
}
