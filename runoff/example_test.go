package runoff_test

import (
	"fmt"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// Two players on opposite coasts meet at a datacenter that is neither's first choice.
func Example() {
	const ms = datacenter.Millisecond
	datacenters := datacenter.NewDirectory("west", "central", "east")
	pool := runoff.NewPool(&runoff.Rules{
		MaxPing:     80 * ms,
		Timeout:     5 * time.Minute,
		MsPerSecond: 1,
		Lineup:      lineup.Rules{Teams: 2, TeamSize: 1},
	}, datacenters.Len())

	var now time.Duration
	register := func(player string, pings ...datacenter.Ping) {
		party := rules.Party{Arrived: now, Players: []rules.Player{{ID: player}}}
		pool.Add(&runoff.Ticket{ID: player, Party: party, Pings: pings}, now)
	}
	register("ada", 20*ms, 45*ms, 90*ms)
	register("bo", 90*ms, 45*ms, 20*ms)

	match, _ := pool.Next(now)
	for _, round := range match.Count.Rounds {
		fmt.Println(datacenters.Name(round.Eliminated), "is eliminated")
	}
	fmt.Println(match.Tickets[0].ID, "and", match.Tickets[1].ID, "play in", datacenters.Name(match.Datacenter))
	// Output:
	// east is eliminated
	// west is eliminated
	// ada and bo play in central
}
