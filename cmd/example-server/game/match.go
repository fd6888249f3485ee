package game

import (
	"log"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/join"
)

// Rules say how long things last.
type Rules struct {
	Length time.Duration // of a match
	// Patience is how long to wait for players. Every game server needs such a
	// limit: they can vanish after they are matched, and no manager stops a
	// server that might have some.
	Patience time.Duration
}

// A table is the players who have come.
type table map[string]guest

// Play runs one match. Its events are "start" when everyone is there, and "end".
func Play(listener net.Listener, roster join.Roster, rules Rules) {
	guests := make(chan guest)
	go greet(listener, func(g guest) {
		if roster.Admits(g.Player, g.Token) {
			guests <- g
		} else {
			g.part("refused", "that is not this player's token for this match")
		}
	})

	t, expected := table{}, len(slices.Concat(roster.Teams...))
	t.seat(guests, roster, rules.Patience, func() bool { return len(t) >= expected })
	if len(t) == 0 {
		log.Print("nobody came")
		return
	}
	t.tell(event{Event: "start", Players: slices.Sorted(maps.Keys(t))})
	t.seat(guests, roster, rules.Length, func() bool { return false })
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
			if earlier, ok := t[g.Player]; ok {
				earlier.conn.Close()
			}
			t[g.Player] = g
			g.tell(event{Event: "welcome", Match: roster.ID, Team: new(roster.Team(g.Player)), Attributes: roster.Attributes, Data: roster.Players[g.Player].Data})
			log.Printf("%q joined team %d", g.Player, roster.Team(g.Player))
		}
	}
}

func (t table) tell(e event) {
	for _, g := range t {
		g.tell(e)
	}
}
