package manager_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/registry/api"
)

func crash(match string) manager.Ended {
	return manager.Ended{Queue: "duel", Ending: api.Ending{Match: match, How: api.Crashed, Reason: "exit status 3"}}
}

// hear replies to the next ending, and returns it.
func (r *registry) hear(reply func(api.Ending) any) (e api.Ending) {
	msg := must(r.endings.NextMsg(patience))
	check(r.t, json.Unmarshal(msg.Data, &e))
	r.publish(msg.Reply, reply(e))
	return e
}

func echo(e api.Ending) any { return e }
func busy(api.Ending) any   { return api.Refusal{Error: api.ErrBusy.Errorf("later")} }

// order sends a host what the registry would, once it has reported.
func (r *registry) order(order api.HostOrder) {
	var report api.Capacity
	check(r.t, json.Unmarshal(must(r.reports.NextMsg(patience)).Data, &report))
	r.publish(report.Inbox, order)
}

func awaitEmpty(t *testing.T, outbox *manager.Outbox) {
	t.Helper()
	eventually(t, "every ending has been heard", func() bool { return len(outbox.Waiting()) == 0 })
}

func TestAnEndingOutlastsItsManagerAndEachRegistry(t *testing.T) {
	t.Parallel()
	centre, region, dir := newRegistry(t), newRegistry(t), t.TempDir()
	fleet := func() *simulated.Provider {
		return simulated.New(simulated.Config{Versions: []string{"1"}, Outbox: must(manager.OpenOutbox(dir))})
	}
	first := fleet()
	stop := manage(t, first, centre, region)
	check(t, first.Outbox().Add(crash("a")))
	centre.hear(busy)
	stop()

	second := fleet()
	region.stop()
	region.start()
	manage(t, second, centre, region)
	for _, r := range []*registry{centre, region} {
		if len(second.Outbox().Waiting()) != 1 {
			t.Error("it was dropped before both had heard it")
		}
		if got := r.hear(echo); got != crash("a").Ending {
			t.Fatalf("heard %+v", got)
		}
	}
	eventually(t, "it is forgotten", func() bool {
		for _, r := range []*registry{centre, region} { // on a slow machine, an answer may have come too late
			if pending, _, _ := r.endings.Pending(); pending > 0 {
				r.hear(echo)
			}
		}
		return len(second.Outbox().Waiting()) == 0
	})
	if left := fleet().Outbox().Waiting(); len(left) > 0 {
		t.Errorf("a third manager would repeat %v", left)
	}
}

func TestAQueueThatNobodyAnswersHoldsUpNoOther(t *testing.T) {
	fleet := fleetOf(0)
	for i := range 1000 {
		check(t, fleet.Outbox().Add(manager.Ended{Queue: "leaderless", Ending: api.Ending{Match: fmt.Sprint(i)}}))
	}
	check(t, fleet.Outbox().Add(crash("a")))
	managed(t, fleet).hear(echo)
	eventually(t, "only the others wait", func() bool { return len(fleet.Outbox().Waiting()) == 1000 })
}

func TestACrashDoesNotOvertakeItsConfirmation(t *testing.T) {
	fleet := simulated.New(simulated.Config{Versions: []string{"1"}, Ready: 1, Crashes: 1})
	r := managed(t, fleet)
	r.allocate(allocation("a"))
	for range 3 {
		r.answer(func(api.Confirmation) any { return busy(api.Ending{}) })
	}
	if early, _, _ := r.endings.Pending(); early > 0 {
		t.Error("the ending came first")
	}
	r.answer(keep)
	if got := r.hear(echo); got.Match != "a" || got.How != api.Crashed {
		t.Errorf("heard %+v", got)
	}
	awaitEmpty(t, fleet.Outbox())
}

// A finisher hides its provider's outbox.
type finisher struct {
	manager.Provider
	once sync.Once
}

func (f *finisher) Finished() (matches []api.Match) {
	f.once.Do(func() { matches = []api.Match{{ID: "a", Queue: "duel"}} })
	return matches
}

func TestAFinishersMatchIsToldUntilItIsHeard(t *testing.T) {
	r := managed(t, &finisher{Provider: fleetOf(0)})
	if first, again := r.hear(busy), r.hear(echo); first != (api.Ending{Match: "a"}) || again != first {
		t.Errorf("heard %+v, and then %+v", first, again)
	}
}

// A witness keeps the rosters that it is given.
type witness struct {
	*simulated.Provider
	rosters chan join.Roster
}

func (w witness) Allocate(ctx context.Context, roster join.Roster) (manager.Server, error) {
	w.rosters <- roster
	server, err := w.Provider.Allocate(ctx, roster)
	server.Password = "sesame"
	return server, err
}

func TestAHostPassesOnTheTokenAndStopsAServerWhenTold(t *testing.T) {
	t.Parallel()
	r, fleet := newRegistry(t), witness{fleetOf(1), make(chan join.Roster, 1)}
	manageAs(t, "rack-1", fleet, r)
	a := allocation("a")
	a.Values = map[string]string{"map": "nuke"}
	r.order(api.HostOrder{Allocation: &a, Token: "for a alone"})
	if c, roster := r.answer(keep), <-fleet.rosters; c.Password != "sesame" || roster.Token != "for a alone" || roster.Values["map"] != "nuke" {
		t.Errorf("confirmed %+v for %+v", c, roster)
	}
	for _, match := range []string{"a", "one that it never had"} {
		r.order(api.HostOrder{Stop: &api.Match{ID: match, Queue: "duel"}})
		if got := r.hear(echo); got != (api.Ending{Match: match, How: api.Terminated}) {
			t.Errorf("heard %+v", got)
		}
		wantBusy(t, fleet, 0)
	}
}

func TestAnOutboxIsBoundedAndRefusesANewerFormat(t *testing.T) {
	var outbox manager.Outbox
	for i := range 10_001 {
		check(t, outbox.Add(crash(fmt.Sprint(i))))
	}
	if waiting := outbox.Waiting(); len(waiting) != 10_000 || waiting[0].Match != "1" {
		t.Errorf("%d wait, beginning with %+v", len(waiting), waiting[0])
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a.json"), []byte(`{"format": 2}`), 0o600))
	if _, err := manager.OpenOutbox(dir); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}
