package registry_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// Each of these waits for a fleet at zero, and then for something else. The fleet
// is as hasty as a config allows, and stops a spare server the moment it may.
func TestAServerIsKeptForThoseItWasStartedFor(t *testing.T) {
	const (
		duel   = "[[queue]]\nname = 'q'\nlease = '0s'\nteams = 2\nteam_size = 1\ntimeout = '5m'\n"
		create = `, "join": {"code": "k3x9", "create": true}`
	)
	for name, c := range map[string]struct {
		queue string
		play  func(a *serverRig)
	}{
		"a custom lobby": {dropInQueue, func(a *serverRig) { a.registerWith("ada", create) }},
		"a drop-in":      {dropInQueue, func(a *serverRig) { a.register("ada") }},
		"a late opponent": {duel, func(a *serverRig) {
			a.register("ada")
			a.waitWithHastyFleet(90 * time.Second)
			a.register("bo")
		}},
		"a late opponent with backfill": {duel + "mode = 'backfill'\n", func(a *serverRig) {
			a.register("ada")
			a.waitWithHastyFleet(20 * time.Second)
			a.register("bo")
		}},
		"a wide gap in skill, on a drained version": {duel + "[queue.skill]\nrange = 0\nmax_range = 500\nwiden_over = '20s'\n", func(a *serverRig) {
			a.registerWith("ada", `, "skill": 1000`)
			a.registerWith("bo", `, "skill": 1400`)
			a.drain(api.Drain{Version: "1"}, false)
			a.waitWithHastyFleet(15 * time.Second)
		}},
		"a slow ready check": {duel + "ready_check = '20s'\n", func(a *serverRig) {
			a.register("ada", "bo")
			a.waitWithHastyFleet(15 * time.Second)
			for _, player := range []string{"ada", "bo"} {
				a.registerWith(player, fmt.Sprintf(`, "accept": %q`, a.tickets[player].ReadyCheck.Match))
			}
		}},
	} {
		for _, buffer := range []int{0, 1} {
			t.Run(fmt.Sprint(name, " and a buffer of ", buffer), func(t *testing.T) {
				for late := time.Duration(0); late < time.Second; late += 100 * time.Millisecond {
					a := newServerRig(t, fmt.Sprintf("%s[datacenter.scaling]\nbuffer = %d\nboot = '1s'\ncalm = '0s'\n%s", managedSite, buffer, c.queue))
					a.fleetHas(0)
					a.wait(10*time.Second + late)
					c.play(a)
					a.waitWithHastyFleet(10 * time.Second)
					a.expectAllocations(1)
				}
			})
		}
	}
}

// waitWithHastyFleet waits for an allocation, while the fleet follows each signal
// in 300 ms. It must not be told to stop its last server.
func (a *serverRig) waitWithHastyFleet(d time.Duration) {
	a.t.Helper()
	for end := a.now + d; a.now < end && len(a.allocations) == 0; {
		a.wait(300 * time.Millisecond)
		if a.signal.Desired == 0 && a.capacity.Versions[0].Ready > 0 {
			a.t.Fatalf("its server was stopped at %v", a.now-time.Hour)
		}
		a.fleetHas(a.signal.Desired)
	}
}
