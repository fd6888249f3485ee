package match

import (
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/ledger"
)

// rememberEvery is the most history that a crash can cost a pool.
const rememberEvery = 15 * time.Second

func (p *pool) rememberAt() time.Duration {
	if !p.established || p.lastArrival <= p.remembered {
		return alarm.Never
	}
	return p.remembered + rememberEvery
}

func (p *pool) remember(now time.Duration) {
	p.remembered = now
	p.queue.shard.ledger.Commit(&ledger.Remembered{Pool: p.key, History: p.History()})
}

// Remember commits every history that has changed.
func (qs *Queues) Remember(now time.Duration) {
	for _, q := range qs.all {
		for _, p := range q.sortedPools() {
			if p.rememberAt() != alarm.Never {
				p.remember(now)
			}
		}
	}
}

// RememberAgain commits every history, changed or not. With more datacenters a
// history must be thinner, to fit in a write.
func (qs *Queues) RememberAgain(now time.Duration) {
	for stored := range qs.ledger.Histories() {
		qs.Find(stored.Pool.Queue).pools[stored.Pool.Version].remember(now)
	}
}

func (qs *Queues) recallHistories(now time.Duration) {
	for stored := range qs.ledger.Histories() {
		q := qs.findExactly(stored.Pool.Queue)
		if q == nil {
			qs.ledger.Commit(&ledger.Remembered{Pool: stored.Pool})
			continue
		}
		p := q.poolFor(stored.Pool.Version, now)
		p.Recall(stored.History, now)
		p.established = true
		p.schedule(now)
	}
}
