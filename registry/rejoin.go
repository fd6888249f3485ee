package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/internal/match"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
)

// A LastMatch is the latest that a player had in a shard's queues that let players rejoin.
type LastMatch struct {
	At     int64       // when it was made, in nanoseconds; zero for none
	Ticket *api.Ticket // with the player's token alone; nil if they cannot go back to it
}

// Rejoin returns a player's last match. An earlier one does not count, even if it goes on.
func (r *Registry) Rejoin(player string, now time.Duration) (LastMatch, *api.Error) {
	r.tick(now)
	var last *Ended
	var in *match.Queue
	for _, q := range r.config.Queues {
		if q.Shard != r.shard || q.RejoinFor == 0 {
			continue
		}
		if e := r.ledger.LastMatch(q.Name, player, r.now); e != nil && (last == nil || e.At > last.At) {
			last, in = e, r.queues.Find(q.Name)
		}
	}
	if last == nil {
		return LastMatch{}, nil
	}
	m, err := in.Rejoin(last, player, r.now)
	if m == nil {
		return LastMatch{At: int64(last.At)}, err
	}
	stub := last.Tickets[slices.IndexFunc(last.Tickets, func(s Stub) bool { return slices.Contains(s.Players, player) })]
	last.Match, stub.Players = m, []string{player}
	return LastMatch{int64(last.At), new(outcomeView(last, stub, m.View()))}, nil
}

// Result takes a match's result, which ends the match unless it is for one round.
// Repeated says that the queue's ratings had counted it already. Without ratings, any may be a repeat.
func (r *Registry) Result(queue string, result *api.Result, repeated bool, now time.Duration) {
	r.tick(now)
	q := r.queues.Find(queue)
	if q == nil {
		return
	}
	if result.Round == 0 {
		q.Finish(result.Match, slices.Concat(result.Teams...))
	}
	r.events.Result(q.Name, result, r.now)
	r.Left(queue, result.Leavers, repeated || !q.Ratings, now)
}

// End takes a datacenter's word that one of a queue's matches is over. It may be repeated.
func (r *Registry) End(q *Queue, datacenter, match string, now time.Duration) *api.Error {
	site := r.sites.Find(datacenter)
	if site == nil {
		return model.UnknownDatacenter(r.config.Directory, datacenter)
	}
	err := r.queues.Find(q.Name).End(site, match, r.tick(now))
	if err == nil {
		r.events.Ended(q.Name, site.Name, match, r.now)
	}
	return err
}
