package registry_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
)

const (
	coasts      = "datacenter = [{name = 'west'}, {name = 'central'}, {name = 'east'}]\n"
	fromTheWest = `{"west": 20, "central": 45, "east": 90}`
	fromTheEast = `{"west": 90, "central": 45, "east": 20}`
	narrowFour  = "[[queue]]\nname = 'q'\nteam_size = 2\nmax_ping = 80\nlease = '0s'\n"
)

func (a *serverRig) arrive(player, pings string) {
	a.t.Helper()
	if err := a.submit("q", player, fmt.Appendf(nil, `{"player": %q, "version": "1", "pings": %s}`, player, pings)); err != nil {
		a.t.Fatal(err)
	}
}

func (a *serverRig) explain(id string) api.Explanation {
	a.t.Helper()
	found := a.Explain(api.Inquiry{ID: id}, a.now)
	if len(found) != 1 {
		a.t.Fatalf("%s has %d explanations", id, len(found))
	}
	return found[0]
}

func expectSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestExplainAWaitingTicket(t *testing.T) {
	a := newServerRig(t, coasts+narrowFour)
	a.arrive("ada", fromTheWest)
	a.wait(3 * time.Second)
	a.arrive("bo", fromTheEast)

	ticket := a.explain("ada").Ticket
	expectSame(t, *ticket.Blocker, api.Blocker{Cause: "too_few", Text: "too few players: 2 of 4 in this queue and version"})
	expectSame(t, []float64{ticket.Waited, ticket.Vote.ExpiresIn, ticket.Vote.Limit}, []float64{3, 297, 80})
	expectSame(t, ticket.Vote.Home, "west")
	expectSame(t, ticket.Vote.Ballot, []api.Choice{
		{Datacenter: "west", Ping: 20, Standing: true, Accepted: true},
		{Datacenter: "central", Ping: 45, Standing: true, Accepted: true},
	})
	expectSame(t, a.explain(ticket.ID), a.explain("ada"))
	expectSame(t, a.Explain(api.Inquiry{Queue: "q"}, a.now), []api.Explanation{a.explain("ada")})

	a.wait(297 * time.Second)
	if ended := a.explain("ada").Ticket; ended.State != api.Expired || !strings.Contains(ended.Reason, "too few players") {
		t.Errorf("got %+v", ended)
	}
	a.wait(api.OutcomeKept)
	expectSame(t, a.Explain(api.Inquiry{ID: "ada"}, a.now), nil)
}

func TestExplainScatteredVoters(t *testing.T) {
	a := newServerRig(t, coasts+narrowFour)
	a.arrive("ada", fromTheWest)
	a.arrive("bo", fromTheEast)
	a.arrive("cy", fromTheEast)
	a.arrive("di", `{"east": 10}`)
	a.arrive("ed", `{"west": 10}`)

	ticket := a.explain("bo").Ticket
	expectSame(t, *ticket.Blocker, api.Blocker{Cause: "scattered", Text: "too few players nearby: at most 3 of 4 accept the same datacenter"})
	expectSame(t, []int{ticket.Vote.Ballot[0].Voters, ticket.Vote.Ballot[1].Voters}, []int{3, 3})
	expectSame(t, *ticket.Vote.Count, api.Count{Winner: "east", Votes: 3, Rounds: []api.Round{{Eliminated: "west", Votes: 1}}})
}

func TestExplainAMatchThroughAReload(t *testing.T) {
	a := newServerRig(t, coasts+narrowFour)
	a.arrive("ada", fromTheWest)
	a.arrive("bo", fromTheWest)
	a.wait(time.Second)
	a.arrive("cy", fromTheEast)
	a.arrive("di", fromTheEast)
	id := a.allocations[0].ID

	match := a.explain(id).Match
	moved := []api.VoteTransfer{{To: "central", Votes: 2}}
	expectSame(t, *match.Count, api.Count{Winner: "central", Votes: 4, Rounds: []api.Round{
		{Eliminated: "east", Votes: 2, Transfers: moved}, {Eliminated: "west", Votes: 2, Transfers: moved},
	}})
	if shares := slices.Concat(match.Teams...); !slices.Contains(shares, api.Share{Player: "bo", Ping: 45, Best: 20, Waited: 1}) {
		t.Errorf("got %+v", shares)
	}
	expectSame(t, a.explain("cy").Match, match)

	renumbered, err := config.Parse("test.toml", []byte("datacenter = [{name = 'central'}]\n"+narrowFour))
	if err != nil {
		t.Fatal(err)
	}
	a.Reconfigure(renumbered, a.now)
	expectSame(t, a.explain(id).Match, match)
}

func TestExplainWhyADatacenterIsUnusable(t *testing.T) {
	for why, arrange := range map[string]func(*serverRig){
		"silent":  func(*serverRig) {},
		"full":    func(a *serverRig) { a.fleetHas(0) },
		"drained": func(a *serverRig) { _, _ = a.Drain(api.DrainRequest{Drain: api.Drain{Datacenter: "west"}}, a.now) },
		"its fleet does not run this version": func(a *serverRig) {
			a.Report(api.Capacity{Datacenter: "west", Versions: []api.Servers{{Version: "0", Ready: 9}}}, a.now)
		},
	} {
		a := newServerRig(t, managedSite+narrowFour)
		arrange(a)
		a.arrive("ada", fromTheWest)
		ticket := a.explain("ada").Ticket
		expectSame(t, []string{ticket.Blocker.Cause, ticket.Vote.Ballot[0].Unusable, ticket.Vote.Home}, []string{"no_datacenter", why, ""})
	}
}

func TestExplainAProposal(t *testing.T) {
	for setting, want := range map[string]api.Blocker{
		"":                   {Cause: "confirmation", Text: "the fleet in west has yet to confirm a server, with 4s left"},
		"ready_check = '9s'": {Cause: "ready_check", Text: "4 of 4 tickets have yet to accept the match, with 8s left"},
	} {
		a := newServerRig(t, managedSite+narrowFour+setting)
		a.fleetHas(1)
		for _, player := range nine[:4] {
			a.arrive(player, fromTheWest)
		}
		a.wait(time.Second)
		x := a.explain("a")
		expectSame(t, *x.Ticket.Blocker, want)
		expectSame(t, a.explain(x.Match.ID).Match, x.Match)
	}
}

func TestExplainAPlaceOnARunningServer(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue)
	a.run("west", "s", 3)
	a.register("a")
	if m := a.explain("a").Match; !m.Joined || m.ID != "s" || m.Count != nil {
		t.Errorf("got %+v", m)
	}
}

func TestExplainingChangesNoDecision(t *testing.T) {
	for _, rules := range []string{"", "policy = 'classic'", "skill = {range = 100, default = 0}"} {
		play := func(explaining bool) []*api.Allocation {
			a, rng := newServerRig(t, coasts+narrowFour+rules), rand.New(rand.NewPCG(1, 2))
			for i := range 300 {
				a.arrive(fmt.Sprint(i), fmt.Sprintf(`{"west": %d, "central": %d, "east": %d}`, rng.IntN(80), rng.IntN(150), rng.IntN(150)))
				a.wait(time.Duration(rng.IntN(20)) * 100 * time.Millisecond)
				for j := max(0, i-9); explaining && j <= i; j++ {
					if ticket := a.explain(fmt.Sprint(j)).Ticket; ticket.State == api.Queued && ticket.Blocker.Cause == "" {
						t.Fatalf("%q: no cause for %+v", rules, ticket)
					}
				}
			}
			return a.allocations
		}
		if explained := play(true); len(explained) < 70 || !reflect.DeepEqual(explained, play(false)) {
			t.Errorf("%q: the %d matches differ", rules, len(explained))
		}
	}
}

func TestATicketExpiresWithWhatBlockedItLongest(t *testing.T) {
	a := newServerRig(t, coasts+"[[queue]]\nname = 'q'\nteam_size = 1\nlease = '0s'\ntimeout = '20s'\nskill = {range = 600, max_team_gap = 10}\n")
	for i, player := range []string{"first", "second"} {
		a.registerWith(player, fmt.Sprintf(`, "skill": %d`, 1500+200*i))
		a.wait(time.Second)
	}
	a.wait(20 * time.Second)
	if first, second := a.tickets["first"], a.tickets["second"]; second.State != api.Expired || second.Reason != first.Reason || !strings.Contains(second.Reason, "too uneven") {
		t.Errorf("one that was alone only for its last second ended as %+v, and the other as %+v", second, first)
	}
}
