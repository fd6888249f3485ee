package queues

import (
	"time"

	"github.com/caucus/caucus/internal/alarm"
)

// Work is counted, not timed, so that a replay is the same on any machine. These
// are the times that it roughly comes to.
const (
	// turnBudget is how much the queues may do before requests are read again.
	turnBudget = 2 * time.Millisecond
	// eagerBudget is how much of it one queue's own requests may set off.
	eagerBudget = turnBudget / 2

	seatCost        = time.Microsecond       // to start a match, for each player
	offerCost       = 20 * time.Microsecond  // to find a ticket its best running server
	serversCost     = 100 * time.Microsecond // to attend to the deadlines of running servers
	reservationCost = 5 * time.Microsecond   // to restore one
	historyCost     = 100 * time.Microsecond // to store or recall one
	pingCost        = 5 * time.Nanosecond    // to look at one of a ticket's pings
)

// A budget is the work done in one turn.
type budget struct {
	turn  uint64
	spent time.Duration
}

// BeginTurn renews the budget.
func (qs *Queues) BeginTurn() { qs.budget = budget{turn: qs.budget.turn + 1} }

// HasBudget reports whether this turn has room for more work.
func (qs *Queues) HasBudget() bool { return qs.budget.spent < turnBudget }

func (q *Queue) spend(work time.Duration) {
	if turn := q.shard.budget.turn; q.budget.turn != turn {
		q.budget = budget{turn: turn}
	}
	q.budget.spent += work
	q.shard.budget.spent += work
}

// mayGoOutOfTurn reports whether a request may have the queue look for a place at
// once. Otherwise that is left for the queue's turn.
func (q *Queue) mayGoOutOfTurn() bool {
	return q.isReady() && q.shard.HasBudget() && (q.budget.turn != q.shard.budget.turn || q.budget.spent < eagerBudget)
}

// takeTurn sets an alarm. Work that is due waits behind whatever fell due
// earlier, but keeps the place that it already has in that line.
func takeTurn[T alarm.Item](line *alarm.Heap[T], item T, at, now time.Duration) {
	if at > now {
		line.Set(item, at)
	} else if line.At(item) > now {
		line.Set(item, now)
	}
}
