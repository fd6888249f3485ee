package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/queues"
	"github.com/caucus/caucus/registry/ledger"
)

// A LastMatch is the latest that a player had in a shard's queues that let players rejoin.
type LastMatch struct {
	At     int64       // when it was made, in nanoseconds; zero for none
	Ticket *api.Ticket // with the player's token alone; nil if they cannot go back to it
}

// Recalls returns those of some players for whom [Registry.Rejoin] has anything to say.
func (r *Registry) Recalls(players []string) []string {
	return slices.DeleteFunc(players, func(player string) bool {
		last, _ := r.lastMatch(player)
		return last == nil
	})
}

func (r *Registry) lastMatch(player string) (last *ledger.Ended, in *queues.Queue) {
	for _, q := range r.queues.All() {
		if q.RejoinFor == 0 {
			continue
		}
		if e := r.ledger.LastMatch(q.Name, player); e != nil && (last == nil || e.At > last.At) {
			last, in = e, q
		}
	}
	return last, in
}

// Rejoin returns a player's last match. An earlier one does not count, even if it goes on.
func (r *Registry) Rejoin(player string, now time.Duration) (LastMatch, *api.Error) {
	r.tick(now)
	last, in := r.lastMatch(player)
	if last == nil {
		return LastMatch{}, nil
	}
	m, err := in.Rejoin(last, player, r.now)
	if m == nil {
		return LastMatch{At: int64(last.At)}, err
	}
	summary := last.TicketOf(player)
	if e, latest := r.ledger.Outcome("", player); e != nil && latest.ID == summary.ID {
		r.noteTold(latest, player, ledger.Knows)
	}
	last.Match, summary.Players = m, []string{player}
	return LastMatch{int64(last.At), new(outcomeView(last, summary, m.View()))}, nil
}
