package rules

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Apart keeps a player from those on their lists, whichever side has the list: from
// Traits.Avoid for ever, and from Traits.Met until their own party has waited a while.
type Apart struct {
	RematchAfter time.Duration
}

// Lists returns whom one player of a party will not meet now.
func (a Apart) Lists(now time.Duration, p *Party, player int) [2][]string {
	t := p.Players[player].Stated()
	if now-p.Arrived >= a.RematchAfter {
		return [2][]string{t.Avoid}
	}
	return [2][]string{t.Avoid, t.Met}
}

// Shuns reports whether a party still holds out against a rematch.
func (a Apart) Shuns(now time.Duration, p *Party) bool {
	return a.RematchAfter > 0 && now-p.Arrived < a.RematchAfter &&
		slices.ContainsFunc(p.Players, func(player Player) bool { return len(player.Stated().Met) > 0 })
}

// Binds reports whether there is anyone whom a party will not meet now.
func (a Apart) Binds(now time.Duration, p *Party) bool {
	for i := range p.Players {
		if len(p.Players[i].Stated().Avoid) > 0 {
			return true
		}
	}
	return a.Shuns(now, p)
}

// Parts reports whether two parties must not meet now.
func (a Apart) Parts(now time.Duration, p, q *Party) bool {
	return a.avoids(now, p, q) || a.avoids(now, q, p)
}

func (a Apart) avoids(now time.Duration, p, other *Party) bool {
	for i := range p.Players {
		if t := p.Players[i].Stated(); len(t.Avoid)+len(t.Met) == 0 {
			continue
		}
		for _, list := range a.Lists(now, p, i) {
			if slices.ContainsFunc(other.Players, func(player Player) bool { return slices.Contains(list, player.ID) }) {
				return true
			}
		}
	}
	return false
}

func (a Apart) admit(p *Party) error {
	for i := range p.Players {
		if n := len(p.Players[i].Stated().Avoid); n > MaxAvoid {
			return fmt.Errorf("player %q: an avoid list of %d is over the limit of %d", p.Players[i].ID, n, MaxAvoid)
		}
	}
	if len(p.Players) > 1 && a.avoids(p.Arrived, p, p) {
		return errors.New("a player is on the avoid list of their own party")
	}
	return nil
}
