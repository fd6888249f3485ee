package registry

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// forgiveAfter is how long a player must behave, once a cooldown is over, for the next to be the shortest again.
const forgiveAfter = 6 * time.Hour

// offence stands for one round of a match.
func offence(match string, round int) uint64 {
	sum := fnv.New64a()
	fmt.Fprint(sum, round, " ", match)
	return sum.Sum64()
}

// left starts the cooldown of a player who left a match before its end. They may have queued again already.
func (r *Registry) left(q *model.Queue, player string, offence uint64) {
	if !r.startCooldown(q, player, offence) {
		return
	}
	switch t := r.live(r.ledger.TicketOf(player)); {
	case t == nil || !t.entries.AreIn(q.Name):
	case strings.EqualFold(t.stored.Pool().Queue, q.Name) || !r.withdrawFrom(t, q):
		r.end(t, api.Failed, fmt.Sprintf("%q left a match, and must wait before queueing for %s again", player, q.Name))
	}
}

// withdrawFrom takes a ticket out of one of its other queues, unless it could play in none of the rest.
func (r *Registry) withdrawFrom(t *ticket, q *model.Queue) bool {
	if p := t.proposal; p != nil {
		p.callOff(withdrawn)
		r.dissolve(p, sites.Withdrawn, "a player's cooldown began")
	}
	queued := t.stored.Record()
	queued.Also = slices.DeleteFunc(slices.Clone(queued.Also), func(a model.Alternative) bool { return strings.EqualFold(a.Queue, q.Name) })
	return r.change(t, queued) == nil
}

// startCooldown does nothing in a queue that has none, or for an offence that has been counted.
func (r *Registry) startCooldown(q *model.Queue, player string, offence uint64) (started bool) {
	const offencesKept = 8
	last := cmp.Or(r.ledger.Cooldown(q.Name, player, r.now), new(ledger.Cooldown))
	if q.Cooldown == 0 || slices.Contains(last.Offences, offence) {
		return false
	}
	length := min(max(2*last.For, q.Cooldown), q.MaxCooldown)
	r.ledger.Commit(&ledger.Cooldown{
		Queue: q.Name, Player: player, At: r.now, For: length, Forgiven: r.now + length + forgiveAfter,
		Offences: append([]uint64{offence}, last.Offences[:min(len(last.Offences), offencesKept-1)]...),
	})
	return true
}

// checkCooldowns refuses a party for as long as any of its members must wait.
func (r *Registry) checkCooldowns(q *model.Queue, members []model.Member) *api.Error {
	var longest time.Duration
	var who string
	for i := 0; q.Cooldown > 0 && i < len(members); i++ {
		if c := r.ledger.Cooldown(q.Name, members[i].ID, r.now); c != nil && c.At+c.For-r.now > longest {
			longest, who = c.At+c.For-r.now, c.Player
		}
	}
	if longest == 0 {
		return nil
	}
	left := (longest + time.Second - 1).Truncate(time.Second)
	err := api.ErrCooldown.Errorf("%q declined or left a match, and may queue for %s again in %v", who, q.Name, left).In("player").RetryIn(left)
	err.Player, err.Queue = who, q.Name
	return err
}
