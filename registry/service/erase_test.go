package service_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/loopback"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/client"
	wiring "github.com/caucus/caucus/registry/node"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/service"
)

// erased has nothing in common with any other text, so compression leaves its first mention whole.
const erased = "Zq7xKw3VjH9yPb5R"

const remembering = `
datacenter = [{name = "west"}]
queue = [
	{name = "ranked", team_size = 1, ratings = true, rejoin_for = "1h", cooldown = "1h", events = true, ranks = {placements = 0}},
	{name = "squads", team_size = 3, events = true},
	{name = "duel", team_size = 1, events = true},
]
`

func erase(t *testing.T, c *client.Client, id string) api.Erasure {
	t.Helper()
	return persist(t, func(ctx context.Context) (api.Erasure, error) { return c.Erase(ctx, id) })
}

func TestAnErasureThatFailedHalfwayHasAWholeReceiptWhenRepeated(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, remembering)
	c := registrytest.Client(t, r.URL)
	ban(t, c, api.BanRequest{Player: "mallory"})
	register(t, c, "ranked", player(erased))
	match := register(t, c, "ranked", player("ada")).Match.ID
	persist(t, func(ctx context.Context) (api.Receipt, error) {
		return c.Report(ctx, "ranked", api.Result{Match: match, Teams: [][]string{{"ada"}, {erased}}, Places: []int{1, 2}, Leavers: []string{erased}})
	})
	again := player(erased)
	again.Ticket = "second"
	register(t, c, "squads", again)

	js, bans := streamOf(t, r.URL, store.BansStream)
	limits := bans.CachedInfo().Config
	limits.MaxMsgSize = 2
	must(js.UpdateStream(t.Context(), limits))
	if _, err := c.Erase(t.Context(), erased); !errors.Is(err, api.ErrBusy) || !strings.Contains(err.Error(), "bans") {
		t.Fatalf("while the bans take no write: %v", err)
	}
	limits.MaxMsgSize = -1
	must(js.UpdateStream(t.Context(), limits))
	r.Stop()
	registrytest.Join(t, r.URL, remembering)

	if found := erase(t, c, erased); found.Tickets != 1 || found.Matches != 1 || found.Cooldowns != 1 || !slices.Equal(found.Ladders, []string{"ranked"}) {
		t.Errorf("the next leader says that it found %+v", found)
	}
}

func TestAnErasedPlayersMatchStillCountsForTheOthers(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, remembering)
	c, conn := registrytest.Client(t, r.URL), registrytest.Connect(t, r.URL)
	register(t, c, "ranked", player(erased))
	match := register(t, c, "ranked", player("ada")).Match.ID
	if found := erase(t, c, erased); found.Matches != 1 || found.Banned || len(found.Ladders) > 0 || time.Until(found.GoneBy).Round(time.Hour) != 25*time.Hour {
		t.Errorf("found %+v", found)
	}
	r.Stop()
	registrytest.Join(t, r.URL, remembering)

	if back := persist(t, func(ctx context.Context) (*client.Match, error) { return c.Rejoin(ctx, "ada") }); strings.Contains(fmt.Sprint(back.Teams), erased) {
		t.Errorf("ada's match is %+v", back)
	}
	if err := refusalOf(t, func(ctx context.Context) (*client.Match, error) { return c.Rejoin(ctx, erased) }); err == nil || err.Code != api.ErrUnknownTicket {
		t.Errorf("a rejoin got %v", err)
	}
	persist(t, func(ctx context.Context) (api.Ratings, error) { return c.Ratings(ctx, "ranked", "ada") })
	receipt := request(t, conn, "caucus.server.west.result.ranked", fmt.Sprintf(`{"match":%q,"teams":[["ada"],[%q]],"places":[1,2],"leavers":[%[2]q]}`, match, erased))
	if all := must(c.ExportRatings(briefly(t), "ranked", "")).Ratings; len(all) != 1 || all[0].Player != "ada" || all[0].Rating <= 1500 || strings.Contains(receipt, erased) {
		t.Errorf("after %s, the ratings are %+v", receipt, all)
	}
	if again := register(t, c, "ranked", player(erased)); again.State != api.Queued {
		t.Errorf("they cannot start afresh: %+v", again)
	}
}

func TestErasureReachesRatingsThatNoQueueUses(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	r := registrytest.Run(t, wiring.Options{Config: registrytest.Config(t, remembering), Broker: &broker.Options{Listen: "127.0.0.1:0", Data: folder, NoFlush: true}})
	c := registrytest.Client(t, r.URL)
	report(t, c, "ranked", "m1", erased, "ada")
	reload := func(toml string, matches int) {
		if err := r.Reload(registrytest.Config(t, toml)); err != nil {
			t.Fatal(err)
		}
		registrytest.Eventually(t, "the queue has changed ladder", func() bool {
			got, err := c.Ratings(briefly(t), "ranked", "ada")
			return err == nil && got.Ratings[0].Matches == matches
		})
	}
	reload(strings.Replace(remembering, "ratings = true", `ratings = true, ladder = "new"`, 1), 0)
	const own = "CAUCUS_RATINGS_ranked"
	if before, found := filesNaming(folder), erase(t, c, erased); !strings.Contains(before, own) || !slices.Equal(found.Ladders, []string{"ranked"}) {
		t.Errorf("found %+v in:\n%s", found, before)
	}
	if after := filesNaming(folder); strings.Contains(after, own) {
		t.Errorf("the id is still in:\n%s", after)
	}
	reload(remembering, 1)
}

// filesNaming lists those under a folder that have the erased player's id.
func filesNaming(folder string) string {
	var files strings.Builder
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { // files come and go
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(erased)) {
			fmt.Fprintln(&files, strings.TrimPrefix(path, folder))
		}
		return nil
	})
	return files.String()
}

// startNodes runs each on a folder of its own, with the waits of an erasure cut to seconds.
func startNodes(t *testing.T, folder string, nodes int) (url string) {
	config := registrytest.Config(t, remembering)
	config.Limits.EraseAfter, config.Limits.EventAge, config.Limits.AllocationAge = time.Second, 5*time.Second, 5*time.Second
	var routes []string
	for i := 0; nodes > 1 && i < nodes; i++ {
		routes = append(routes, must(loopback.FreeAddress()))
	}
	started := make([]*registrytest.Registry, nodes)
	var starting sync.WaitGroup
	for i := range nodes {
		name := fmt.Sprint("n", i)
		b := &broker.Options{Listen: "127.0.0.1:0", Data: filepath.Join(folder, name), NoFlush: true}
		if nodes > 1 {
			b.Name, b.Cluster, b.Routes = name, routes[i], routes
		}
		starting.Go(func() {
			started[i] = registrytest.Run(t, wiring.Options{Config: config, Broker: b, Service: service.Options{Name: name}, Log: slog.New(slog.DiscardHandler)})
		})
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	return started[0].URL
}

func TestAnErasedIdLeavesEveryFile(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			if nodes > 1 && testing.Short() {
				t.Skip("it writes 40 MB twice on each node")
			}
			t.Parallel()
			folder := t.TempDir()
			c := registrytest.Client(t, startNodes(t, folder, nodes))
			leaveTraces(t, c)
			places := []string{"CAUCUS_JOURNAL_MAIN", "CAUCUS_RATINGS_ranked", "CAUCUS_BANS", "CAUCUS_EVENTS", "CAUCUS_ALLOCATIONS"}
			if nodes > 1 {
				places = append(places, "n0/jetstream/$SYS/_js_/S-", "n1/jetstream/$SYS/_js_/S-", "n2/jetstream/$SYS/_js_/S-") // Raft's logs
			}
			registrytest.Eventually(t, "the id is in every kind of file", func() bool {
				files := filesNaming(folder)
				return !slices.ContainsFunc(places, func(place string) bool { return !strings.Contains(files, place) })
			})

			// A trickle is the worst case: no stream empties, and no file fills.
			ctx, stop := context.WithCancel(t.Context())
			var trickle sync.WaitGroup
			defer trickle.Wait()
			defer stop()
			trickle.Go(func() {
				for i := 0; retry.Sleep(ctx, 100*time.Millisecond); i++ {
					_, _ = c.Register(ctx, "duel", player(fmt.Sprint("other-", i)))
				}
			})
			trickle.Go(func() { wantNoneLost(ctx, t, c) })

			if found := erase(t, c, erased); found.Matches != 2 || found.Cooldowns != 1 || !found.Banned || !slices.Equal(found.Ladders, []string{"ranked"}) {
				t.Errorf("found %+v", found)
			}
			for giveUp := time.Now().Add(4 * time.Minute); filesNaming(folder) != ""; time.Sleep(time.Second) { // Raft may take three
				if time.Now().After(giveUp) {
					t.Fatalf("the id is still in:\n%s", filesNaming(folder))
				}
			}
			registrytest.Eventually(t, "not even a receipt is left", func() bool {
				found := erase(t, c, erased)
				return found.Matches+found.Cooldowns+len(found.Ladders) == 0
			})
			wantBanned(t, c, "duel", player(erased), erased)
			awaitBoard(t, c, "ranked", "ada")
			if bo := explained(t, c, "bo").Explanations[0].Ticket; bo.State != api.Queued {
				t.Errorf("bo has %+v", bo)
			}
		})
	}
}

// leaveTraces puts the player in a result, a cooldown, two matches, a party, another's lists, and a ban.
func leaveTraces(t *testing.T, c *client.Client) {
	register(t, c, "duel", player(erased))
	register(t, c, "duel", player("cy"))
	keyed := player(erased)
	keyed.Ticket = "key-of-" + erased
	register(t, c, "ranked", keyed)
	match := register(t, c, "ranked", player("ada")).Match.ID
	persist(t, func(ctx context.Context) (api.Receipt, error) {
		return c.Report(ctx, "ranked", api.Result{Match: match, Teams: [][]string{{"ada"}, {erased}}, Places: []int{1, 2}, Leavers: []string{erased}})
	})
	party, wary := partyOf("di", erased), player("bo")
	wary.Avoid, wary.Friends = []string{erased}, []string{erased}
	register(t, c, "squads", party)
	register(t, c, "squads", wary)
	ban(t, c, api.BanRequest{Player: erased, Reason: erased + " cheated"})
}

// wantNoneLost reads events by cursor until ctx ends. Filler must look like neither an event nor a loss.
func wantNoneLost(ctx context.Context, t *testing.T, c *client.Client) {
	for poll := (api.EventPoll{Wait: 1}); ctx.Err() == nil; {
		page, err := c.PollEvents(ctx, poll)
		if err == nil {
			poll.Cursor = page.Cursor
		}
		if i := slices.IndexFunc(page.Events, func(e api.Event) bool { return e.Type == api.EventLost || e.Type == "" }); i >= 0 {
			t.Errorf("a reader got %+v", page.Events[i])
		}
	}
}
