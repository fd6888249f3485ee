package release

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/bench"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/pass"
	"github.com/caucus/caucus/registry/registrytest"
	"github.com/caucus/caucus/registry/service"
	"github.com/caucus/caucus/registry/trace"
)

// The match that the fleet hosted, and when the fixtures were written.
const hostedMatch, hostedSecret = "myqmdyhli6j4", "YMWTR4CKBOVQNYFBABUPBKTYNH"

var written = time.Unix(1798278250, 0)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func served(t *testing.T) *registry.Config {
	parsed, err := config.Parse("caucus.toml", read(t, "testdata/caucus.toml"))
	check(t, err)
	return parsed
}

// serve runs a registry on a copy of the data folder, and returns its URL.
func serve(t *testing.T) string {
	archive, err := zip.OpenReader("testdata/data.zip")
	check(t, err)
	defer archive.Close()
	data := t.TempDir()
	check(t, os.CopyFS(data, archive))
	b, err := broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: data})
	check(t, err)
	t.Cleanup(b.Close)

	patient := served(t)
	for _, q := range patient.Queues {
		q.Rules.Timeout = 100 * 365 * 24 * time.Hour // the tickets have waited since the fixtures were written
	}
	s, err := service.New(registrytest.Connect(t, b.URL()), patient, service.Options{Alone: true, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	check(t, err)
	running, fail := context.WithCancelCause(t.Context())
	stopped := make(chan struct{})
	go func() { fail(s.Run(t.Context())); close(stopped) }()
	t.Cleanup(func() { <-stopped })
	check(t, s.AwaitReady(running))
	return b.URL()
}

func TestARegistryAnswersForWhatIsInTheDataFolder(t *testing.T) {
	url, ctx := serve(t), t.Context()
	c := registrytest.Client(t, url)
	again := func(queue, ticket, player, version string) api.Ticket {
		t.Helper()
		reply, err := c.Register(ctx, queue, api.Registration{Ticket: ticket, Player: player, Version: version, Pings: map[string]float64{"oregon": 20}})
		check(t, err)
		return reply
	}

	// Before its hold lapses, a server is told of the seats that were reserved, and not of the one given up.
	var orders api.Orders
	registrytest.Eventually(t, "the server is answered", func() bool {
		report := `{"server": "harbor", "version": "1.4", "address": "harbor.example.com:7777", "players": []}`
		msg, err := registrytest.Connect(t, url).Request("caucus.server.oregon.report.plaza", []byte(report), time.Minute)
		check(t, err)
		check(t, json.Unmarshal(msg.Data, &orders))
		return orders.Capacity > 0
	})
	seats := map[string]string{}
	for _, seat := range orders.Expect {
		seats[seat.Player] = seat.Party + " " + seat.Role
	}
	equal(t, "reserved seats", seats, map[string]string{"ivy": "ivy-1 tank", "jo": "ivy-1 healer"})

	if waiting := again("duel", "gus-1", "gus", "1.5"); waiting.State != api.Queued || waiting.Waited < 1 {
		t.Errorf("the waiting ticket is %s after %v s", waiting.State, waiting.Waited)
	}
	hosted := again("duel", "oz-1", "oz", "1.4")
	equal(t, "the hosted match", hosted.Match, &api.Match{
		ID: hostedMatch, Queue: "duel", Version: "1.4", Datacenter: "virginia", Address: "127.0.0.1:27310", Teams: [][]string{{"oz"}, {"pia"}},
	})
	equal(t, "its token", hosted.Tokens, map[string]string{"oz": join.Token(hostedSecret, hostedMatch, "oz")})
	equal(t, "the expired ticket", again("brief", "quin-1", "quin", "1.4").Reason, "no match within 100ms: too few players: 1 of 12 in this queue and version")
	party, err := c.Cancel(ctx, "ranked", api.Cancellation{Player: "bo"})
	check(t, err)
	equal(t, "the party's ticket", party.ID, "ada-1")

	drains, err := c.Drain(ctx, api.DrainRequest{Drain: api.Drain{Queue: "plaza"}, Undo: true}) // which lists the rest
	check(t, err)
	equal(t, "drains", drains, []api.Drain{{Datacenter: "tokyo"}, {Version: "0.9"}})

	var ratings api.Ratings
	registrytest.Eventually(t, "the ratings are loaded", func() bool {
		ratings, err = c.ExportRatings(ctx, "ranked", "")
		return err == nil
	})
	equal(t, "ratings", ratings, api.Ratings{Leagues: []float64{1124, 1263, 1372, 1466, 1549, 1645, 1717, 1860}, Ratings: []api.Rating{
		{Player: "ada", Rating: 1711.3, Deviation: 80.27, Matches: 42, League: 7},
		{Player: "bo", Rating: 1245.83, Deviation: 320.45, Matches: 1, League: 2},
		{Player: "cy", Rating: 1691.64, Deviation: 307.97, Matches: 2, League: 7},
		{Player: "di", Rating: 1664.17, Deviation: 320.45, Matches: 1, League: 7},
		{Player: "zed", Rating: 867.23, Deviation: 333.62, Matches: 1, League: 1},
	}})
	for match, counted := range map[string]bool{"m-1": true, "m-2": true, "m-3": false} {
		receipt, err := c.Report(ctx, "ranked", api.Result{Match: match, Teams: [][]string{{"ada"}, {"bo"}}, Places: []int{1, 2}})
		check(t, err)
		equal(t, match+" is a repeat", receipt.Repeat, counted)
	}
}

func TestTheTraceReplaysAndCanBeAddedTo(t *testing.T) {
	recorded := read(t, "testdata/trace.jsonl")
	var out bytes.Buffer
	summary, err := bench.Replay(served(t), &out, bench.Trace{Name: "trace.jsonl", Reader: bytes.NewReader(recorded)})
	check(t, err)
	equal(t, "lines refused", summary.Refused, 0)
	for _, want := range []string{
		`"queue":"duel","version":"1.4","datacenter":"oregon","teams":[["eve"],["fay"]]`,
		`"queue":"duel","version":"1.4","datacenter":"virginia","teams":[["oz"],["pia"]]`,
		`"roles":{"ada":"tank","bo":"healer","cy":"tank","di":"healer"}`,
		`{"at":1798278246.603122,"event":"expired","queue":"brief","players":["quin"]`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the replay lacks %s:\n%s", want, &out)
		}
	}

	path := filepath.Join(t.TempDir(), "trace.jsonl")
	check(t, os.WriteFile(path, recorded, 0o600))
	recorder, err := trace.Open(path, 1<<20, slog.Default())
	check(t, err)
	recorder.Stop()
	recorder.Run()
	equal(t, "the trace, once reopened", read(t, path), recorded)
}

func TestTheRosterAdmitsItsPlayers(t *testing.T) {
	paths, err := filepath.Glob("testdata/fleet/servers/*/roster.json")
	check(t, err)
	roster, err := join.ParseRoster(read(t, paths[0]))
	check(t, err)
	equal(t, "roster", roster, join.Roster{
		Format: 1, Secret: hostedSecret, Pings: map[string]float64{"oz": 33, "pia": 34},
		Match: api.Match{ID: hostedMatch, Queue: "duel", Version: "1.4", Datacenter: "virginia", Address: "127.0.0.1:27310", Teams: [][]string{{"oz"}, {"pia"}}},
	})
	equal(t, "oz is admitted", roster.Admits("oz", "5b8ea2ca0581dfd0a7b4d1abc069f4ea40ea054c69608487022ce46003e25386"), true)
}

func TestTheKeysStillSignAndVerify(t *testing.T) {
	folder := keys.Folder("testdata/keys")
	node, err := keys.ReadNode(folder.Node(), keys.KeyPair{})
	check(t, err)
	verify := func(path string) (access.Bearer, error) {
		return node.Trust().Verify(string(bytes.TrimSpace(read(t, path))), written)
	}

	fleet, err := verify("testdata/fleet.token")
	check(t, err)
	equal(t, "credentials", fleet.Identity, access.Identity{Role: access.Fleet, Name: "oregon"})
	player, err := verify("testdata/pass.token")
	check(t, err)
	equal(t, "pass", player.Pass, pass.Pass{
		Player: "ada", Skill: new(1720.0), Party: []pass.Member{{Player: "bo", Skill: new(1410.0)}}, Version: "1.4", Queues: []string{"ranked"}, Ticket: "ada-1",
	})
	if _, err := verify("testdata/keys/node/revoked"); err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("the revoked token: %v", err)
	}

	credentials, err := folder.Credentials(access.Identity{Role: access.Viewer, Name: "wall"}, time.Hour)
	check(t, err)
	signed, err := folder.Pass(pass.Pass{Player: "cy"}, time.Hour)
	check(t, err)
	_, credentialsErr := node.Trust().Verify(credentials, time.Now())
	_, passErr := node.Trust().Verify(signed, time.Now())
	check(t, errors.Join(credentialsErr, passErr))

	certificate, err := node.PublicTLS().GetCertificate(&tls.ClientHelloInfo{})
	check(t, err)
	_, err = certificate.Leaf.Verify(x509.VerifyOptions{DNSName: "caucus.example.com", Roots: node.ClusterTLS().RootCAs, CurrentTime: written})
	check(t, err)
}
