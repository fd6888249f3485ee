package registry_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
)

const (
	backlog     = 6000
	deepAndDuel = "queue = [{name = 'deep', team_size = 1, lease = '0s'}, {name = 'duel', team_size = 1, lease = '0s'}]\n"
)

// join holds a request for a player with one ping, and calls their ticket by their name.
func (a *serverRig) join(queue, player, datacenter string) {
	a.t.Helper()
	body := fmt.Appendf(nil, `{"player": %q, "ticket": %[1]q, "version": "1", "wait": 30, "pings": {%[2]q: 20}}`, player, datacenter)
	if err := a.submit(queue, player, body); err != nil {
		a.t.Fatal(err)
	}
}

func (a *serverRig) drain(what api.Drain, undo bool) {
	a.t.Helper()
	if _, err := a.Drain(api.DrainRequest{Drain: what, Undo: undo}, a.now); err != nil {
		a.t.Fatal(err)
	}
}

// turn is one turn of a live leader's loop.
func (a *serverRig) turn() (clearing bool) {
	a.now += time.Millisecond
	defer a.store()
	return a.Advance(a.now)
}

// withBacklog has many tickets wait for the west, which is drained.
func withBacklog(t *testing.T) *serverRig {
	a := newServerRig(t, deepAndDuel+twoSites)
	a.drain(api.Drain{Datacenter: "west"}, false)
	for i := range backlog {
		a.join("deep", fmt.Sprint("p", i), "west")
	}
	return a
}

func TestABusyQueueSharesItsTurnsWithAQuietOne(t *testing.T) {
	a := withBacklog(t)
	a.drain(api.Drain{Datacenter: "west"}, true)
	for i := range 10 {
		a.join("deep", fmt.Sprint("late", i), "west")
		a.join("duel", fmt.Sprint("a", i), "east")
		a.join("duel", fmt.Sprint("b", i), "east")
		if a.turn(); a.tickets[fmt.Sprint("a", i)].State != api.Matched {
			t.Fatalf("after turn %d the duel has not started", i)
		}
	}
	if left := a.Waiting(); left == 0 || left >= backlog {
		t.Errorf("ten turns left %d of %d waiting", left, backlog)
	}
}

func TestATurnSaysWhetherItIsClearingABacklog(t *testing.T) {
	a := withBacklog(t)
	if a.turn() {
		t.Error("it is clearing a backlog that has nowhere to play")
	}
	a.drain(api.Drain{Datacenter: "west"}, true)
	turns, clearing := 0, 0
	for ; a.Waiting() > 0; turns++ {
		if a.turn() {
			clearing++
		}
	}
	if clearing < turns*9/10 || a.turn() {
		t.Errorf("%d of %d turns were clearing, or one was after the last match", clearing, turns)
	}
}

func TestARebuildIsSpreadOverTurnsAndKeepsEveryPlace(t *testing.T) {
	reordered := must(config.Parse("test.toml", []byte(deepAndDuel+"datacenter = [{name = 'north'}, {name = 'east'}, {name = 'west'}]")))
	reload := func(a *serverRig) { a.config = reordered; a.Reconfigure(a.config, a.now) }
	for name, rebuild := range map[string]func(*serverRig){
		"a takeover":               (*serverRig).failOver,
		"a reload":                 reload,
		"a reload within a reload": func(a *serverRig) { a.Reconfigure(a.config, a.now); a.turn(); reload(a) },
	} {
		t.Run(name, func(t *testing.T) {
			a := withBacklog(t)
			// Its number goes to a younger ticket, so the ledger's order is not that of arrival.
			_, _ = a.Cancel(a.config.Queues[0], api.Cancellation{Player: "p0"}, a.now)
			a.join("deep", "young", "west")
			rebuild(a)
			if known := a.Status(a.now).Queues[0].Waiting; known >= backlog || a.Wake() > a.now+time.Millisecond {
				t.Fatalf("%d tickets were rebuilt in one turn", known)
			}

			a.drain(api.Drain{Datacenter: "west"}, true)
			last := fmt.Sprint("p", backlog-1)
			if ticket, err := a.Cancel(a.config.Queues[0], api.Cancellation{Player: last}, a.now); err != nil || ticket.State != api.Cancelled {
				t.Fatalf("one that has yet to be rebuilt is %+v, %v", ticket, err)
			}
			a.join("deep", "p5000", "west") // a renewal
			a.join("deep", "new", "west")
			a.join("duel", "a", "east")
			a.join("duel", "b", "east")
			for a.tickets["a"].State != api.Matched {
				a.turn()
			}
			if a.Waiting() < backlog {
				t.Errorf("the duel waited for the deep queue, which is down to %d", a.Waiting())
			}

			a.advance(time.Second)
			for i := 1; i < backlog-2; i += 2 {
				if first, second := a.tickets[fmt.Sprint("p", i)].Match, a.tickets[fmt.Sprint("p", i+1)].Match; first == nil || first != second || first.Datacenter != "west" {
					t.Fatalf("p%d is in %+v, and the next in line in %+v", i, first, second)
				}
			}
			if m := a.tickets["young"].Match; m == nil || m != a.tickets["new"].Match {
				t.Errorf("the two youngest are in %+v and %+v", m, a.tickets["new"].Match)
			}
		})
	}
}

func TestAFleetMayConfirmAMatchThatHasYetToBeRebuilt(t *testing.T) {
	a := newServerRig(t, deepAndDuel+managedSite)
	a.fleetHas(backlog)
	for i := range backlog {
		a.join("deep", fmt.Sprint("p", i), "west")
	}
	a.advance(time.Millisecond)
	proposed := a.allocations
	a.failOver()
	for _, allocation := range proposed {
		if !a.Confirm("west", api.Confirmation{Match: allocation.ID, Address: "host:1"}, a.now).Keep {
			t.Fatalf("match %s was not kept", allocation.ID)
		}
	}
	if a.advance(time.Second); len(proposed) != backlog/2 || a.Waiting() != 0 {
		t.Errorf("%d were proposed, and %d tickets still wait", len(proposed), a.Waiting())
	}
}

func TestATicketThatANewConfigRefusesEndsOnceThoughItAsksFirst(t *testing.T) {
	a := withBacklog(t)
	a.config = must(config.Parse("test.toml", []byte(deepAndDuel+"datacenter = [{name = 'east'}]")))
	a.Reconfigure(a.config, a.now)
	last := fmt.Sprint("p", backlog-1)
	a.join("deep", last, "east")
	a.advance(time.Second)
	if got, status := a.tickets[last], a.Status(a.now).Queues[0]; got.State != api.Failed || status.Failed != backlog || a.Waiting() != 0 {
		t.Errorf("it is %+v, in a queue of %+v", got, status)
	}
}

func TestInventedVersionsTurnAwayOnlyTheirInventor(t *testing.T) {
	for _, each := range []int{1, 2} { // with two, each version makes a match
		a := newServerRig(t, deepAndDuel+"limits = {versions = 100}\n"+twoSites)
		register := func(client, version string, player int) error {
			body := fmt.Appendf(nil, `{"player": "%s %s %d", "version": %[2]q, "pings": {"west": 20}}`, client, version, player)
			if err := a.submit("duel", fmt.Sprintf("_INBOX.%s.%d", client, player), body); err != nil {
				return err
			}
			return nil
		}
		var refusal error
		for _, inventor := range []string{"x", "y"} {
			for i := range 300 * each {
				a.turn()
				refusal = register(inventor, fmt.Sprint(inventor, i/each), i)
			}
		}
		if !errors.Is(refusal, api.ErrBusy) || !strings.Contains(refusal.Error(), "its share") {
			t.Errorf("the inventor was told %v", refusal)
		}
		if err := register("honest", "2.0", 0); err != nil {
			t.Errorf("a real version was refused: %v", err)
		}
	}
}

func TestAnEmptyPoolMakesRoomForANewVersion(t *testing.T) {
	a := newServerRig(t, deepAndDuel+"limits = {versions = 1}\n"+twoSites)
	a.join("duel", "a", "west")
	a.join("duel", "b", "west")
	a.advance(time.Minute)
	if err := a.submit("duel", "c", []byte(`{"player": "c", "version": "2", "pings": {"west": 20}}`)); err != nil {
		t.Fatal(err)
	}
	for record := range a.Checkpoint() {
		if old, ok := record.(*ledger.Remembered); ok {
			t.Errorf("the history of %v is still stored", old.Pool)
		}
	}
}

func TestALeaderThatIsLeavingEndsNoTicket(t *testing.T) {
	a := withBacklog(t)
	a.Reconfigure(must(config.Parse("test.toml", []byte("queue = [{name = 'duel'}]\n"+twoSites))), a.now)
	a.store()
	waiting := a.Waiting()
	if a.ReleaseHolds(a.now); waiting == 0 || a.Waiting() != waiting {
		t.Errorf("of %d that the rebuild had not reached, %d are left", waiting, a.Waiting())
	}
}
