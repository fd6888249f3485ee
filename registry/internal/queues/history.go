package queues

import (
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/ledger"
)

// rememberEvery is the most history that a crash can cost a pool.
const rememberEvery = 15 * time.Second

func (p *pool) rememberAt() time.Duration {
	if p.matches == 0 || p.lastArrival <= p.remembered {
		return alarm.Never
	}
	return p.remembered + rememberEvery
}

func (p *pool) remember(now time.Duration) {
	p.remembered = now
	p.queue.spend(historyCost)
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

// recall gives a new pool the history that is stored for it, if any is.
func (p *pool) recall(now time.Duration) {
	if stored := p.queue.shard.ledger.History(p.key); stored != nil {
		p.Recall(stored.History, now)
		p.matches = provenAfter
		if r := p.queue.shard.rebuild; r != nil && r.widened {
			p.remember(now) // thinned again, so that it still fits in a write
		}
	}
}
