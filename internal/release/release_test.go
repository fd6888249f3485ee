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
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/bench"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/backup"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/node"
	"github.com/caucus/caucus/registry/pass"
	"github.com/caucus/caucus/registry/trace"
)

// A release is what one wrote, where that differs between them.
type release struct {
	commit  string
	written time.Time

	hosted  join.Roster     // the match that the fleet hosted
	token   string          // that oz was given for it
	data    json.RawMessage // on the pass
	drains  []api.Drain
	ratings api.Ratings
	counted []api.Result
}

var releases = []release{first, second}

var first = release{
	commit: "aa5b86f", written: time.Unix(1798278250, 0),
	hosted: join.Roster{
		Format: 1, Secret: "YMWTR4CKBOVQNYFBABUPBKTYNH", Pings: map[string]float64{"oz": 33, "pia": 34},
		Match: api.Match{ID: "myqmdyhli6j4", Queue: "duel", Version: "1.4", Datacenter: "virginia", Address: "127.0.0.1:27310", Teams: [][]string{{"oz"}, {"pia"}}},
	},
	token:  "5b8ea2ca0581dfd0a7b4d1abc069f4ea40ea054c69608487022ce46003e25386",
	drains: []api.Drain{{Datacenter: "tokyo"}, {Version: "0.9"}},
	ratings: api.Ratings{Leagues: []float64{1124, 1263, 1372, 1466, 1549, 1645, 1717, 1860}, Ratings: []api.Rating{
		{Player: "ada", Rating: 1711.3, Deviation: 80.27, Matches: 42, League: 7},
		{Player: "bo", Rating: 1245.83, Deviation: 320.45, Matches: 1, League: 2},
		{Player: "cy", Rating: 1691.64, Deviation: 307.97, Matches: 2, League: 7},
		{Player: "di", Rating: 1664.17, Deviation: 320.45, Matches: 1, League: 7},
		{Player: "zed", Rating: 867.23, Deviation: 333.62, Matches: 1, League: 1},
	}},
	counted: []api.Result{{Match: "m-1"}, {Match: "m-2"}},
}

var second = release{
	commit: "d51066a", written: time.Unix(1798889520, 0),
	hosted: join.Roster{
		Format: 1, Secret: "ME2N3QXRBS2CPSZ23MOJQFWR7Z", Pings: map[string]float64{"oz": 33, "pia": 34},
		Match: api.Match{
			ID: "mvg7rdoj5ala", Queue: "duel", Version: "1.4", Datacenter: "virginia", Address: "127.0.0.1:27310", Teams: [][]string{{"oz"}, {"pia"}},
			Attributes: map[string]string{"map": "dust"},
		},
		Players: map[string]api.Player{
			"oz":  {Ticket: "oz-1", Waited: 5.252, Attributes: api.Attributes{"map": "dust"}, Data: []byte(`"hi"`)},
			"pia": {Ticket: "pia-1", Waited: 5.251, Attributes: api.Attributes{"map": "dust"}, Data: []byte(`"hi"`)},
		},
	},
	token: "4aaf311dd4e56b729177ca2c09aaf4155578cb7d5a05f80c144418a338f18cb2", data: []byte("[7]"),
	drains: []api.Drain{{Host: "virginia/rack-9"}, {Datacenter: "tokyo"}, {Version: "0.9"}},
	ratings: api.Ratings{Leagues: []float64{1124, 1263, 1372, 1466, 1557, 1653, 1717, 1860}, Ratings: []api.Rating{
		{Player: "ada", Rating: 1712.25, Deviation: 80.75, Matches: 43, League: 7, Rank: api.Standing{Season: 2, Points: 1082, Change: 85, Matches: 1, Wins: 1, Tier: "Bronze", Position: 1}},
		{Player: "bo", Rating: 1245.83, Deviation: 320.45, Matches: 1, League: 2, Rank: api.Standing{Season: 2, Points: 970, PlacementsLeft: 1}},
		{Player: "cy", Rating: 1691.64, Deviation: 307.97, Matches: 2, League: 7, Rank: api.Standing{Season: 2, Points: 1037, PlacementsLeft: 1}},
		{Player: "di", Rating: 1664.17, Deviation: 320.45, Matches: 1, League: 7, Rank: api.Standing{Season: 2, Points: 1029, PlacementsLeft: 1}},
		{Player: "zed", Rating: 851, Deviation: 323.65, Matches: 2, League: 1, Rank: api.Standing{Season: 2, Points: 860, Change: -120, Matches: 1, Tier: "Bronze", Position: 2}},
	}},
	counted: []api.Result{{Match: "m-1"}, {Match: "m-2"}, {Match: "m-3", Round: 2}},
}

func (r release) path(name string) string { return filepath.Join("testdata", r.commit, name) }

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	for _, r := range releases {
		t.Run(r.commit, func(t *testing.T) { test(t, r) })
	}
}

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

func (r release) config(t *testing.T) *model.Config {
	parsed, err := config.Parse("caucus.toml", read(t, r.path("caucus.toml")))
	check(t, err)
	return parsed
}

// serve runs a registry on a copy of the data folder, and returns its URL.
func (r release) serve(t *testing.T) string {
	archive, err := zip.OpenReader(r.path("data.zip"))
	check(t, err)
	defer archive.Close()
	data := t.TempDir()
	check(t, os.CopyFS(data, archive))
	patient := r.config(t)
	for _, q := range patient.Queues {
		q.Rules.Timeout = 100 * 365 * 24 * time.Hour // the tickets have waited since the fixtures were written
	}
	return registrytest.Run(t, node.Options{Config: patient, Broker: &broker.Options{Listen: "127.0.0.1:0", Data: data}}).URL
}

func TestARegistryAnswersForWhatIsInTheDataFolder(t *testing.T) {
	eachRelease(t, answersForTheDataFolder)
}

func answersForTheDataFolder(t *testing.T, r release) {
	url, ctx := r.serve(t), t.Context()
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
	equal(t, "the hosted match", hosted.Match, &r.hosted.Match)
	equal(t, "its token", hosted.Tokens, map[string]string{"oz": r.token})
	equal(t, "the expired ticket", again("brief", "quin-1", "quin", "1.4").Reason, "no match within 100ms: too few players: 1 of 12 in this queue and version")
	party, err := c.Cancel(ctx, "ranked", api.Cancellation{Player: "bo"})
	check(t, err)
	equal(t, "the party's ticket", party.ID, "ada-1")

	drains, err := c.Drain(ctx, api.DrainRequest{Drain: api.Drain{Queue: "plaza"}, Undo: true}) // which lists the rest
	check(t, err)
	equal(t, "drains", drains, r.drains)
	r.checkRatings(t, c)
}

func (r release) checkRatings(t *testing.T, c *client.Client) {
	var ratings api.Ratings
	registrytest.Eventually(t, "the ratings are loaded", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // one that comes as the leader starts is not answered
		defer cancel()
		ratings, _ = c.ExportRatings(ctx, "ranked", "")
		return len(ratings.Ratings) > 0
	})
	equal(t, "ratings", ratings, r.ratings)
	for i, result := range append(r.counted, api.Result{Match: "another"}) {
		result.Teams, result.Places = [][]string{{"ada"}, {"bo"}}, []int{1, 2}
		receipt, err := c.Report(t.Context(), "ranked", result)
		check(t, err)
		equal(t, result.Match+" is a repeat", receipt.Repeat, i < len(r.counted))
	}
}

func TestTheBackupRestores(t *testing.T) {
	saved, err := backup.Open(second.path("backup.zip"))
	check(t, err)
	defer saved.Close()
	equal(t, "drains", saved.Drains, second.drains)

	url := registrytest.Start(t, string(read(t, second.path("caucus.toml")))).URL
	js, err := jetstream.New(registrytest.Connect(t, url))
	check(t, err)
	c := registrytest.Client(t, url)
	hold, err := backup.HoldAll(t.Context(), js, saved.Names())
	check(t, err)
	for _, stream := range saved.Streams {
		check(t, saved.Restore(t.Context(), hold, stream))
	}
	check(t, hold.Release(t.Context()))
	second.checkRatings(t, c)
}

func TestEachEventIsReadWhole(t *testing.T) {
	lines := bytes.Split(bytes.TrimSpace(read(t, second.path("events.jsonl"))), []byte("\n"))
	equal(t, "events", len(lines), 22)
	for _, line := range lines {
		var e api.Event
		check(t, json.Unmarshal(line, &e))
		again, err := json.Marshal(e)
		check(t, err)
		equal(t, "the event", string(again), string(line))
	}
}

func TestTheTraceReplaysAndCanBeAddedTo(t *testing.T) { eachRelease(t, replaysTheTrace) }

func replaysTheTrace(t *testing.T, r release) {
	recorded := read(t, r.path("trace.jsonl"))
	var out bytes.Buffer
	summary, err := bench.Replay(r.config(t), bench.ReplayOptions{}, &out, bench.Trace{Name: "trace.jsonl", Reader: bytes.NewReader(recorded)})
	check(t, err)
	// A server has another id in a replay, so the ticket that named one finds none.
	equal(t, "lines refused", summary.Refused, bytes.Count(recorded, []byte(`"server":`)))
	swapTeams := regexp.MustCompile(`(\["\w+"\]),(\["\w+"\])`)
	for _, want := range []string{
		`"queue":"duel","version":"1.4","datacenter":"oregon","teams":[["eve"],["fay"]]`,
		`"queue":"duel","version":"1.4","datacenter":"virginia","teams":[["oz"],["pia"]]`,
		`"roles":{"ada":"tank","bo":"healer","cy":"tank","di":"healer"}`,
		`"event":"expired","queue":"brief","players":["quin"]`,
	} {
		if !strings.Contains(out.String(), want) && !strings.Contains(out.String(), swapTeams.ReplaceAllString(want, "$2,$1")) {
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

func TestTheRosterAdmitsItsPlayers(t *testing.T) { eachRelease(t, readsTheRoster) }

func readsTheRoster(t *testing.T, r release) {
	paths, err := filepath.Glob(r.path("fleet/servers/*/roster.json"))
	check(t, err)
	roster, err := join.ParseRoster(read(t, paths[0]))
	check(t, err)
	equal(t, "roster", roster, r.hosted)
	equal(t, "oz is admitted", roster.Admits("oz", r.token), true)
}

func TestTheKeysStillSignAndVerify(t *testing.T) { eachRelease(t, usesTheKeys) }

func usesTheKeys(t *testing.T, r release) {
	folder := keys.Folder(r.path("keys"))
	node, err := keys.ReadNode(folder.Node(), keys.KeyPair{})
	check(t, err)
	verify := func(path string) (access.Bearer, error) {
		return node.Trust().Verify(string(bytes.TrimSpace(read(t, path))), r.written)
	}

	fleet, err := verify(r.path("fleet.token"))
	check(t, err)
	equal(t, "credentials", fleet.Identity, access.Identity{Role: access.Fleet, Name: "oregon"})
	player, err := verify(r.path("pass.token"))
	check(t, err)
	equal(t, "pass", player.Pass, pass.Pass{
		Player: "ada", Skill: new(1720.0), Party: []pass.Member{{Player: "bo", Skill: new(1410.0)}}, Version: "1.4", Queues: []string{"ranked"}, Ticket: "ada-1", Data: r.data,
	})
	if _, err := verify(r.path("keys/node/revoked")); err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("the revoked token: %v", err)
	}

	credentials, err := folder.Credentials(access.Identity{Role: access.Viewer, Name: "wall"}, time.Hour)
	check(t, err)
	signed, err := folder.Pass(pass.Pass{Player: "cy"}, time.Hour)
	check(t, err)
	_, credentialsErr := node.Trust().Verify(credentials, time.Now())
	_, passErr := node.Trust().Verify(signed, time.Now())
	check(t, errors.Join(credentialsErr, passErr))

	grown := keys.Folder(t.TempDir())
	check(t, os.CopyFS(string(grown), os.DirFS(string(folder))))
	check(t, grown.MakeGateway())
	gateway, err := keys.ReadGateway(grown.Gateway(), keys.KeyPair{})
	check(t, err)
	_, err = gateway.Trust().Verify(signed, time.Now())
	check(t, err)

	certificate, err := node.PublicTLS().GetCertificate(&tls.ClientHelloInfo{})
	check(t, err)
	_, err = certificate.Leaf.Verify(x509.VerifyOptions{DNSName: "caucus.example.com", Roots: node.ClusterTLS().RootCAs, CurrentTime: r.written})
	check(t, err)
}
