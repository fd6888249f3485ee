package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Expel fails the waiting ticket of a player who is banned, if they have one. Bans
// are not a shard's, so it is for the caller to refuse their later requests.
func (r *Registry) Expel(player string, now time.Duration) {
	r.tick(now)
	if t := r.live(r.ledger.TicketOf(player)); t != nil {
		r.end(t, api.Failed, fmt.Sprintf("%q is banned", player))
	}
}

// ExpelAll does that for every waiting player who is banned.
func (r *Registry) ExpelAll(banned func(player string) bool, now time.Duration) {
	for t := range r.ledger.Tickets() {
		players := t.Summary().Players
		if i := slices.IndexFunc(players, banned); i >= 0 {
			r.Expel(players[i], now)
		}
	}
}

// Erase removes a player from all that the shard knows, and counts what it found.
func (r *Registry) Erase(player string, now time.Duration) api.Erasure {
	r.tick(now)
	erased := &ledger.Erased{Player: player, At: r.now}
	if t := r.live(r.ledger.TicketOf(player)); t != nil {
		r.end(t, api.Cancelled, "one of its players was erased")
		erased.Tickets++
	}
	for _, stored := range r.ledger.TicketsNaming(player) {
		if t := r.live(stored); t != nil {
			r.forget(t, player)
		}
	}
	r.ledger.Commit(erased)
	found := r.ledger.Erasure(player)
	return api.Erasure{Tickets: found.Tickets, Matches: found.Matches, Cooldowns: found.Cooldowns}
}

// forget takes a player off the lists of another's ticket.
func (r *Registry) forget(t *ticket, player string) {
	queued := t.stored.Record()
	without := func(ids []string) []string {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == player })
	}
	queued.Members = slices.Clone(queued.Members)
	for i := range queued.Members {
		m := &queued.Members[i]
		if m.Details == nil {
			continue
		}
		if join := m.Details.Join; join != nil && join.Player == player {
			r.end(t, api.Failed, "the player whom it would join was erased")
			return
		}
		m.Details = new(*m.Details)
		m.Details.Avoid, m.Details.Friends = without(m.Details.Avoid), without(m.Details.Friends)
	}
	if t.proposal != nil || r.change(t, queued) != nil {
		r.ledger.Commit(queued)
	}
}

// Anonymize gives their aliases to those in a result who have been erased since its match began, and returns
// the aliases. So the result counts for the others, and brings nobody back.
func (r *Registry) Anonymize(queue string, result *api.Result) (aliases []string) {
	q := r.queues.Find(queue)
	if q == nil || q.Running == nil && !r.ledger.MayHaveAlias(q.Name, result.Match) {
		return nil
	}
	sent := q.Roster(result.Match)
	for _, team := range result.Teams {
		for i, player := range team {
			if alias := ledger.Alias(result.Match, player); sent(alias) && !r.lastPlayedIn(q.Queue, player, result.Match) {
				team[i], aliases = alias, append(aliases, alias)
				for j, leaver := range result.Leavers {
					if leaver == player {
						result.Leavers[j] = alias
					}
				}
			}
		}
	}
	return aliases
}

// lastPlayedIn is true of an erased player only if they have come back.
func (r *Registry) lastPlayedIn(q *model.Queue, player, match string) bool {
	last := r.ledger.LastMatch(q.Name, player)
	return last != nil && last.Match.ID == match
}

// Unswept returns a time no later than the first erasure whose player the journal's files may still name, or zero.
func (r *Registry) Unswept() time.Duration { return r.ledger.Unswept() }

// Sweep stores a step in being rid of those.
func (r *Registry) Sweep(step ledger.Swept) { r.ledger.Commit(&step) }
