package ledger

import (
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/codec"
)

// Cooldown keeps a player out of a queue for a while.
type Cooldown struct {
	Queue, Player string
	At            time.Duration
	For           time.Duration
	Forgiven      time.Duration // until when it makes their next cooldown longer
	Offences      []uint64      // stand for the last few that were reported, so that a report counts once
}

func (r *Cooldown) code(c *codec.Codec) {
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.Player)
	codec.Integer(c, &r.At)
	codec.Integer(c, &r.For)
	codec.Integer(c, &r.Forgiven)
	codec.Added(c, func() { codec.List(c, &r.Offences, codec.Integer[uint64]) })
}

// MaxCooldowns is the most that a shard remembers. Past it, the nearest to being forgiven go first.
const MaxCooldowns = 200_000

type cooldowns struct {
	byPlayer map[inQueue]*cooldown
	forgiven alarm.Heap[*cooldown]
	latest   time.Duration // when the newest began
}

type cooldown struct {
	*Cooldown
	alarm.Slot
}

// Cooldown returns a player's latest in a queue, over or not, unless it has been forgiven.
func (l *Ledger) Cooldown(queue, player string, now time.Duration) *Cooldown {
	if c := l.cooldowns.byPlayer[inQueue{queue, player}]; c != nil && now < c.Forgiven {
		return c.Cooldown
	}
	return nil
}

func (r *Cooldown) applyTo(l *Ledger) {
	all, key := &l.cooldowns, inQueue{r.Queue, r.Player}
	if all.byPlayer[key] == nil {
		all.byPlayer[key] = new(cooldown)
	}
	all.byPlayer[key].Cooldown, all.latest = r, max(all.latest, r.At)
	all.forgiven.Set(all.byPlayer[key], r.Forgiven)

	const atOnce = 4 // more than are added, so that it catches up after a lull
	for i := 0; i < atOnce && (len(all.byPlayer) > MaxCooldowns || all.forgiven.Next() <= all.latest); i++ {
		first := all.forgiven.First()
		all.forgiven.Clear(first)
		delete(all.byPlayer, inQueue{first.Queue, first.Player})
	}
}

func (l *Ledger) restateCooldowns(yield func(Record) bool) bool {
	all := &l.cooldowns
	for _, c := range slices.Collect(all.forgiven.All()) {
		if all.byPlayer[inQueue{c.Queue, c.Player}] == c && all.latest < c.Forgiven && !yield(c.Cooldown) {
			return false
		}
	}
	return true
}
