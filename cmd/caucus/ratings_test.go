package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func rankedExample(t *testing.T) string {
	toml, err := os.ReadFile("../../examples/ranked.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(toml)
}

// Ratings are imported, two duos and six solos queue, one declines and is
// replaced, they play, and the result outlasts a crash.
func TestRankedExample(t *testing.T) {
	dir, address := workspace(t, rankedExample(t)), freeAddress()
	serve := func() *program { return start(t, dir, "serve", "--listen", address, "--http", "") }
	server := serve()
	url := server.url()
	ratings := func(args ...string) string {
		p := finish(t, dir, append([]string{"ratings", args[0], "--nats", url, "--queue", "ranked"}, args[1:]...)...)
		if p.exitCode() != 0 {
			t.Fatalf("ratings %q: %s", args, &p.stderr)
		}
		return p.stdout.String()
	}

	roles := []string{"tank", "healer", "tank", "healer", "damage", "damage", "damage", "damage", "damage", "damage", "damage"}
	var file strings.Builder
	members, skill := make([]api.Member, len(roles)), map[string]float64{}
	for i, role := range roles {
		id := fmt.Sprint("p", i)
		members[i] = api.Member{
			Player: id, Pings: map[string]float64{"oregon": 30, "virginia": 80}, Roles: []string{role},
			Attributes: map[string]string{"platform": []string{"pc", "console"}[i%2]}, CrossPlay: []string{"platform"},
		}
		skill[id] = float64(1480 + i*i)
		fmt.Fprintf(&file, "{\"player\": %q, \"rating\": %v}\r\n", id, skill[id])
	}
	write(t, dir, "ratings.jsonl", "\ufeff"+file.String())
	if said := ratings("import", "ratings.jsonl", "--json"); said != `{"imported":11}`+"\n" {
		t.Errorf("the import said %s", said)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	backend := registrytest.Client(t, url)
	find := func(accept bool, party ...api.Member) (*client.Match, error) {
		decide := client.OnReadyCheck(func(context.Context, api.ReadyCheck) bool { return accept })
		return backend.Find(ctx, "ranked", api.Registration{Version: "1", Party: party}, decide)
	}
	var willing errgroup.Group
	for _, party := range slices.AppendSeq(slices.Collect(slices.Chunk(members[:4], 2)), slices.Chunk(members[4:9], 1)) {
		willing.Go(func() error { _, err := find(true, party...); return err })
	}
	_, err := find(false, members[9])
	if declined, ok := errors.AsType[*client.Unmatched](err); !ok || declined.State != api.Cancelled {
		t.Fatalf("declining gave %v", err)
	}
	match, err := find(true, members[10])
	if err := errors.Join(err, willing.Wait()); err != nil {
		t.Fatal(err)
	}

	var lead float64
	for n, team := range match.Teams {
		var cast []string
		for _, player := range team {
			cast, lead = append(cast, match.Roles[player]), lead+skill[player]*float64(1-2*n)/5
		}
		if slices.Sort(cast); fmt.Sprint(cast) != "[damage damage damage healer tank]" || slices.Contains(team, "p0") != slices.Contains(team, "p1") {
			t.Errorf("team %v has roles %v", team, cast)
		}
	}
	if lead < -5 || lead > 5 || match.Datacenter != "oregon" {
		t.Errorf("the teams are %v apart in %s", lead, match.Datacenter)
	}

	report := []string{"report", "--match", match.ID, strings.Join(match.Teams[0], ","), strings.Join(match.Teams[1], ", ")}
	counted := ratings(report...)
	server.kill()
	serve().url()
	if again := ratings(report...); again != "match "+match.ID+" was counted already\n"+counted {
		t.Errorf("first:\n%s\nafter the crash:\n%s", counted, again)
	}
	if exported := ratings("export"); strings.Count(exported, "\n") != 11 || strings.Count(exported, `"matches":1,"league"`) != 10 {
		t.Errorf("exported:\n%s", exported)
	}
	if shown := strings.Fields(ratings("show", "p9")); fmt.Sprint(shown[9:13]) != "[p9 1561 350 0]" {
		t.Errorf("shown: %v", shown)
	}
}

// Ranks are turned on while the service runs, earned, carried through an export, and reset.
func TestASeason(t *testing.T) {
	const unranked = "[[datacenter]]\nname = \"oregon\"\n[[queue]]\nname = \"ranked\"\nteam_size = 2\nratings = true\n"
	dir := workspace(t, unranked)
	server := start(t, dir, "serve", "--listen", freeAddress(), "--http", "")
	url := server.url()
	try := func(line string) *program {
		verb, rest, _ := strings.Cut(line, " ")
		return finish(t, dir, append([]string{"ratings", verb, "--nats", url, "--queue", "ranked"}, strings.Fields(rest)...)...)
	}
	expect := func(line, want string) {
		t.Helper()
		if p := try(line); !strings.Contains(strings.Join(strings.Fields(p.stdout.String()+p.stderr.String()), " "), want) {
			t.Errorf("%s: want %q in:\n%s%s", line, want, &p.stdout, &p.stderr)
		}
	}
	expect("season 2", "ranked has no ranks")
	write(t, dir, "caucus.toml", unranked+`ranks = {placements = 2, tier = [{name = "Iron"}, {name = "Gold II", from = 1100}]}`)
	server.signal(syscall.SIGHUP)
	registrytest.Eventually(t, "ranks are on", func() bool { return try("leaderboard").exitCode() == 0 })

	expect("report --match m --round 1 ada,bo cy,di", "1 placement left 1117 +117 -")
	expect("report --match m --round 2 --leaver bo --bot 1=1400 ada,bo cy", "Iron 997 -120 2")
	expect("report --match m --round 2 ada cy", "round 2 of match m was counted already")
	expect("leaderboard --limit 1", "season 1: 3 players placed POSITION PLAYER TIER POINTS MATCHES WINS 1 ada Gold II")

	write(t, dir, "ratings.csv", "player;rating;rank.points\r\neve;27,1;1200\r\n")
	expect("import ratings.csv", "ratings imported: 1 warning: ratings.csv: most of its ratings are under")
	expect("rank eve", "Gold II")

	exported := try("export").stdout.String()
	expect("season --keep 0 2", "season 2 has begun")
	expect("season 2", "season 2 had begun already")
	expect("rank ada", "2 0 0 2 placements left 1000 +0 -")
	write(t, dir, "ratings.jsonl", exported)
	if p := try("import ratings.jsonl"); p.exitCode() != 0 || p.stderr.String() != "" {
		t.Errorf("the import said %s", &p.stderr)
	}
	if again := try("export").stdout.String(); again != strings.ReplaceAll(exported, `"season":1`, `"season":2`) {
		t.Errorf("exported:\n%s\nand after the import:\n%s", exported, again)
	}
}
