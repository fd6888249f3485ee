package registry_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// threeHosts returns a rig whose hosts a, b and c have had time to report.
func threeHosts(t *testing.T, versions ...string) *rackRig {
	t.Helper()
	r := newRackRig(t, "min = 6")
	for _, name := range []string{"a", "b", "c"} {
		h := r.add(name, "", 100).runs(append(versions, "1")...)
		h.lasts, h.boot = 12*time.Second, time.Second
	}
	r.wait(5 * time.Second)
	return r
}

func (r *rackRig) took() (matches []int) {
	for _, h := range r.hosts {
		matches = append(matches, h.took)
	}
	return matches
}

func TestAHostThatCrashesEveryServerTakesAtMost3MatchesOf45(t *testing.T) {
	for name, play := range map[string]func(r *rackRig){
		"all at once":    func(r *rackRig) { r.play("duel", 45) },
		"two a second":   func(r *rackRig) { r.playEvery(500*time.Millisecond, 45) },
		"one a minute":   func(r *rackRig) { r.playEvery(time.Minute, 45) },
		"with failovers": func(r *rackRig) { times(9, func() { r.playEvery(2*time.Second, 5); r.failOverFromCheckpoint() }) },
		"the same pair":  func(r *rackRig) { times(45, func() { r.duel("ada", "bo"); r.wait(5 * time.Second) }) },
	} {
		for rotten := range 3 {
			for _, onDemand := range []bool{false, true} {
				t.Run(fmt.Sprint(name, rotten, onDemand), func(t *testing.T) {
					r := newRackRig(t, "min = 6")
					for i, limit := range []int{5, 5, 5} {
						h := r.add(fmt.Sprint("h", i), "", limit)
						if h.lasts, h.boot = 12*time.Second, time.Second; onDemand {
							h.BootsWithin = 60
						}
					}
					r.hosts[rotten].crashes, r.hosts[rotten].crashAfter = always, time.Second
					r.wait(5 * time.Second)
					play(r)
					r.wait(2 * time.Minute)
					if r.expect(45); r.hosts[rotten].took > 3 {
						t.Errorf("the hosts took %v", r.took())
					}
				})
			}
		}
	}
}

func times(n int, do func()) {
	for range n {
		do()
	}
}

func (r *rackRig) duel(first, second string) {
	for _, player := range []string{first, second} {
		r.enter("duel", player, "1", fmt.Sprintf(`, "ticket": %q`, r.stranger()))
	}
}

func TestAHostThatGoesBadIsRestedNamedAndTriedAgain(t *testing.T) {
	r := threeHosts(t)
	a := r.hosts[0]
	r.playEvery(time.Second, 20)
	a.crashes = always
	r.playEvery(time.Second, 20)
	r.expectProblems("host_crashing host west/a")
	if h := r.west().Hosts[0]; a.took != 23 || h.Health != api.Resting || !strings.Contains(r.Status(r.now).Problems[0].Text, "exit status 1") {
		t.Fatalf("the hosts took %v, and the status is %+v", r.took(), r.Status(r.now))
	}
	// Its pauses double, from half a minute.
	if r.playEvery(time.Second, 600); a.took < 23+3 || a.took > 23+5 {
		t.Fatalf("the hosts took %v", r.took())
	}
	a.crashes = nil
	r.playEvery(time.Second, 520)
	if r.expectProblems(); r.hosts[1].total() > 0 {
		t.Errorf("the second host still has %+v", r.hosts[1].Versions)
	}
}

func TestARestingHostRunsOnlyTheServerThatWillTryIt(t *testing.T) {
	r := newRackRig(t, "min = 10")
	r.add("a", "", 10).crashes = always
	r.add("b", "", 2)
	r.wait(3 * time.Second)
	r.playEvery(time.Second, 2)
	r.wait(10 * time.Second)
	r.expect(2, api.Servers{}, api.Servers{Ready: 2})
	r.wait(30 * time.Second)
	r.expect(2, api.Servers{Ready: 1}, api.Servers{Ready: 2})
}

func TestARestEndsWithARestartOfTheManagerOrAnHourOfQuiet(t *testing.T) {
	for name, mend := range map[string]func(r *rackRig){
		"a restart": func(r *rackRig) {
			r.hosts = append(r.hosts, &fakeHost{Capacity: r.hosts[0].Capacity, dead: true})
			r.hosts[0].Inbox, r.hosts[0].Started, r.hosts[0].dead = "_INBOX.new", r.now.Milliseconds(), true
			r.wait(3 * time.Second)
			r.hosts[0].dead = false
		},
		"an hour": func(r *rackRig) { r.wait(61 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			r := threeHosts(t)
			r.hosts[0].crashes = always
			r.playEvery(time.Second, 5)
			r.expectProblems("host_crashing host west/a")
			r.hosts[0].crashes = nil
			mend(r)
			r.wait(5 * time.Second)
			r.playEvery(time.Second, 1)
			if r.expectProblems(); r.hosts[0].took != 3 {
				t.Errorf("the hosts took %v", r.took())
			}
		})
	}
}

func TestAVersionThatCrashesEverywhereRestsAloneAndComesBack(t *testing.T) {
	for _, hosts := range []int{1, 3} {
		r := threeHosts(t, "2")
		for i, h := range r.hosts {
			h.crashes, h.dead = func(a *api.Allocation) bool { return a.Version == "2" }, i >= hosts
		}
		r.wait(11 * time.Minute)
		times(60, func() {
			r.playVersion("duel", "2", 1)
			r.playEvery(2*time.Second, 1)
		})
		if r.expectProblems("version_crashing version 2 in west"); r.matched < 60+5 || r.matched > 60+10 {
			t.Fatalf("on %d hosts, %d matches began", hosts, r.matched)
		}
		if ticket := r.lookUp("2"); !strings.Contains(ticket.Reason, "keep crashing") || ticket.EstimatedWait != nil {
			t.Errorf("a new player is told %+v", ticket)
		}
		for _, h := range r.hosts {
			h.crashes = nil
		}
		r.wait(150 * time.Second)
		r.expect(120)
	}
}

func TestOnePlayerRestsNothingThatWorks(t *testing.T) {
	for _, hosts := range []int{1, 3} {
		r := threeHosts(t)
		for i, h := range r.hosts {
			h.crashes = func(a *api.Allocation) bool { return slices.Contains(slices.Concat(a.Teams...), "eve") }
			h.Limit, h.dead = 6, i >= hosts
		}
		r.wait(11 * time.Minute)
		r.play("duel", 18)
		r.wait(time.Minute)
		times(100, func() {
			r.duel("eve", r.stranger())
			r.wait(time.Second)
			west := r.west()
			if west.Health != api.Open || west.Fleet[0].Resting || slices.ContainsFunc(west.Hosts, func(h api.HostStatus) bool { return h.Health == api.Resting }) {
				t.Fatalf("after %d matches the status is %+v", r.matched, west)
			}
		})
		if problems := r.Status(r.now).Problems; len(problems) != hosts || !strings.Contains(problems[0].Text, "the same players") {
			t.Errorf("the problems are %+v", problems)
		}
		r.play("duel", 6*hosts)
		r.wait(5 * time.Second)
		r.expect(118 + 6*hosts)
	}
}

func TestPlayersWhoKeepCrashingOnAHostThatUsedToWorkAreMoved(t *testing.T) {
	r := threeHosts(t)
	r.playEvery(20*time.Second, 1)
	r.hosts[0].crashes = always
	times(20, func() { r.duel("ada", "bo"); r.wait(5 * time.Second) })
	if r.expectProblems("host_crashing host west/a"); !slices.Equal(r.took(), []int{4, 17, 0}) {
		t.Errorf("the hosts took %v", r.took())
	}
}

func TestTheOddCrashRestsNothing(t *testing.T) {
	r, random := threeHosts(t), rand.New(rand.NewPCG(1, 2))
	for _, h := range r.hosts {
		h.crashes, h.lasts = func(*api.Allocation) bool { return random.IntN(50) == 0 }, 2*time.Minute
	}
	times(1000, func() {
		r.playEvery(500*time.Millisecond, 1)
		r.expectProblems()
	})
	r.wait(5 * time.Second)
	r.expect(1000)
}

func TestAHostWhoseMatchesAllCrashLateIsNamedAndGoesLast(t *testing.T) {
	r := threeHosts(t)
	r.hosts[0].crashes, r.hosts[0].crashAfter = always, 90*time.Second
	r.playEvery(100*time.Second, 20)
	if r.expectProblems("host_crashing host west/a"); !slices.Equal(r.took(), []int{6, 14, 0}) {
		t.Errorf("the hosts took %v", r.took())
	}
}

func TestAServerThatNeverComesUpCountsAsACrashAndCostsNoMatch(t *testing.T) {
	r := newRackRig(t, "")
	r.addOnDemand("a", 10, 2*time.Second).barren = true
	r.addOnDemand("b", 50, 2*time.Second)
	r.wait(2 * time.Second)
	r.playEvery(5*time.Second, 20)
	r.expect(20)
	if r.expectProblems("host_crashing host west/a"); len(r.asked) > 20+3 {
		t.Errorf("%d servers were asked for", len(r.asked))
	}
}

// Whatever has gone wrong before, everyone plays once the servers work.
func TestNoRestIsForGood(t *testing.T) {
	for seed := range uint64(30) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRackRigWith(t, "max_servers = 12", "boot = '2s'\ncalm = '5s'")
		r.mayRace = true
		for i := range 1 + random.IntN(4) {
			h := r.add(fmt.Sprint("h", i), "", 2+random.IntN(6)).runs("1", "2")
			h.lasts, h.boot, h.BootsWithin, h.Cost = 10*time.Second, 2*time.Second, float64(30*random.IntN(2)), float64(random.IntN(2))
		}
		times(150, func() {
			switch h := r.hosts[random.IntN(len(r.hosts))]; random.IntN(15) {
			case 0, 1:
				h.crashes, h.crashAfter = always, time.Duration(random.IntN(80))*time.Second
			case 2:
				h.crashes, h.barren = nil, !h.barren
			case 3:
				r.failOver()
			case 4:
				r.Reconfigure(r.config, r.now)
			default:
				r.playVersion("duel", fmt.Sprint(1+random.IntN(2)), 1)
			}
			r.wait(2 * time.Second)
		})
		for _, h := range r.hosts {
			h.crashes, h.barren = nil, false
		}
		r.wait(6 * time.Minute)
		before := r.matched
		r.playVersion("duel", "1", 5)
		r.playVersion("duel", "2", 5)
		if r.wait(4 * time.Minute); r.matched != before+10 {
			t.Errorf("with seed %d, %d of 10 matches began; the status is %+v", seed, r.matched-before, r.west())
		}
	}
}
