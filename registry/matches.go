package registry

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/queues"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Matches lists this shard's oldest live ones.
func (r *Registry) Matches(query api.MatchQuery, now time.Duration) api.Matches {
	r.tick(now)
	var found api.Matches
	var oldest []*ledger.Life // sorted, and no more than the limit
	for _, q := range r.queues.All() {
		if query.Queue != "" && !strings.EqualFold(query.Queue, q.Name) {
			continue
		}
		live, _ := r.ledger.Live(q.Name)
		for life := range live {
			if query.Datacenter != "" && !strings.EqualFold(query.Datacenter, life.Datacenter) {
				continue
			}
			if found.Live++; len(oldest) < query.Limit || life.Began < oldest[query.Limit-1].Began {
				at, _ := slices.BinarySearchFunc(oldest, life, func(a, b *ledger.Life) int { return cmp.Compare(a.Began, b.Began) })
				oldest = slices.Insert(oldest, at, life)[:min(len(oldest)+1, query.Limit)]
			}
		}
	}
	for _, life := range oldest {
		found.Matches = append(found.Matches, r.describe(life))
	}
	return found
}

func (r *Registry) findLife(match string) (*queues.Queue, *ledger.Life) {
	for _, q := range r.queues.All() {
		if life := r.ledger.Life(q.Name, match); life != nil {
			return q, life
		}
	}
	return nil, nil
}

func (r *Registry) describe(life *ledger.Life) api.LiveMatch {
	m := api.LiveMatch{
		ID: life.Match, Queue: life.Queue, Version: life.Version, Datacenter: life.Datacenter,
		Players: life.Players, Length: model.Seconds(r.now - life.Began), Stopping: life.Stop,
	}
	if life.Host != api.UnnamedHost {
		m.Host = life.Host
	}
	if e := life.Ending; e != nil {
		m.How, m.Reason, m.Length = e.How, e.Reason, model.Seconds(e.At-life.Began)
	}
	return m
}

// credit returns the waiting that a new ticket begins with: what its request gives, or else
// the most that one of its players lost to a match that came to nothing.
func (r *Registry) credit(request model.Request, also []model.Alternative) time.Duration {
	credit := request.Waited
	for _, m := range request.Members {
		credit = max(credit, r.lostWait(request.Queue.Name, m.ID))
		for _, other := range also {
			credit = max(credit, r.lostWait(other.Queue, m.ID))
		}
	}
	return min(credit, request.Queue.Rules.Timeout)
}

// lostWait is zero once the player has had another ticket.
func (r *Registry) lostWait(queue, player string) time.Duration {
	failed := r.ledger.FailedMatch(queue, player)
	if failed == nil {
		return 0
	}
	life := r.ledger.Life(queue, failed.Match.ID)
	latest, _ := r.ledger.Outcome("", player)
	if life == nil || r.now > life.Ending.At+ledger.EndingKept || slices.Contains(life.Ending.Absent, player) || latest != nil && latest.At > failed.At {
		return 0
	}
	return failed.TicketOf(player).Waited(failed.At)
}
