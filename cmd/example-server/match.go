package main

import (
	"log"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/join"
)

type rules struct {
	length time.Duration
	// Every game server needs a limit like this one. Players can vanish after
	// they are matched, and no manager stops a server that might have some.
	patience time.Duration
}

// A table is the players who have come.
type table map[string]guest

// play runs one match, from the first arrival to the last goodbye.
func play(guests <-chan guest, roster join.Roster, rules rules) {
	t, expected := table{}, len(slices.Concat(roster.Teams...))
	t.seat(guests, roster, rules.patience, func() bool { return len(t) >= expected })
	if len(t) == 0 {
		log.Print("nobody came")
		return
	}
	t.tell(event{Event: "start", Players: slices.Sorted(maps.Keys(t))})
	t.seat(guests, roster, rules.length, func() bool { return false })
	t.tell(event{Event: "end"})
	for _, g := range t {
		g.conn.Close()
	}
}

// seat welcomes guests for a while, or until there are enough. A player who
// connects again replaces their earlier connection.
func (t table) seat(guests <-chan guest, roster join.Roster, while time.Duration, enough func() bool) {
	for over := time.After(while); !enough(); {
		select {
		case <-over:
			return
		case g := <-guests:
			if earlier, ok := t[g.player]; ok {
				earlier.conn.Close()
			}
			t[g.player] = g
			g.tell(event{Event: "welcome", Match: roster.ID})
			log.Printf("%q joined team %d", g.player, roster.Team(g.player))
		}
	}
}

func (t table) tell(e event) {
	for _, g := range t {
		g.tell(e)
	}
}
