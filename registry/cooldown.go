package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// forgiveAfter is how long a player must behave, once a cooldown is over, for the next to be the shortest again.
const forgiveAfter = 6 * time.Hour

// Left says that players left a match of a queue before its end. If the queue has
// a cooldown, theirs begins. A report that is repeated may or may not have reached
// an earlier leader, so it starts one only for those who have none on record.
func (r *Registry) Left(queue string, players []string, repeated bool, now time.Duration) {
	r.tick(now)
	q := r.queues.Find(queue)
	for _, player := range players {
		if q != nil && (!repeated || r.ledger.Cooldown(q.Name, player, r.now) == nil) {
			r.startCooldown(q.Queue, player)
		}
	}
}

func (r *Registry) startCooldown(q *model.Queue, player string) {
	if q.Cooldown == 0 {
		return
	}
	length := q.Cooldown
	if last := r.ledger.Cooldown(q.Name, player, r.now); last != nil {
		length = min(max(2*last.For, length), q.MaxCooldown)
	}
	r.ledger.Commit(&ledger.Cooldown{Queue: q.Name, Player: player, At: r.now, For: length, Forgiven: r.now + length + forgiveAfter})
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
