package runoff

import (
	"iter"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/runoff/forecast"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// A Pool is the waiting tickets of one queue and one game version. After any
// change, and at each Wake, call Next until it has no more matches. At each
// NextSample, call Sample.
//
// A Pool is not safe for concurrent use.
type Pool struct {
	pacer
	rules       *Rules
	datacenters int
	ceiling     datacenter.Ping // see Rules.ceiling
	firm        int             // see [rules.Set.Firm]
	wishes      bool            // see Rules.wishes
	usable      []bool          // by datacenter
	usableMask  uint64          // the usable ones, as the bits of a lane's reach
	asOf        time.Duration   // the instant up to which the voters are being updated
	updating    bool            // that was cut short

	tickets, seats int
	serial         uint32
	demand         []demand // by datacenter
	waits          waits

	backlog backlog
	ladder  rules.Ladder

	forecast     *forecast.Forecaster
	newcomers    []waitAhead // by home, under the latest forecast
	popularity   *popularity
	unaidedUntil []time.Duration // by home, a timeout after the last match for which nobody was held back
	lack         []lack          // by home; nil unless a Share rule is a wish

	// Only the front of each lane votes, so voters follow the variety of the tickets, not their number.
	election  *election          // nil until there are enough tickets for anyone to vote
	reviews   alarm.Heap[*voter] // every voter, by when time alone next changes its ballot
	reviewing bool               // the reviews that were due have been cut short
	allDue    bool               // every voter needs a review
	removed   []*voter           // their tickets have left, but they are still on the rolls
	overflows alarm.Heap[*overflow]
	stuck     []*overflow // those that are due, in the order of their turns
	extras    alarm.Heap[*extra]
	spare     []*voter        // to be reused
	ballot    []datacenter.ID // likewise

	sampler   sampler
	explainer *lineup.Explainer // nil until it is needed
}

// NewPool returns an empty pool in which every datacenter is usable.
func NewPool(r *Rules, datacenters int) *Pool {
	p := &Pool{
		pacer: pacer{budget: workPerCall, roundsAt: fromTheStart},
		rules: r, datacenters: datacenters, ceiling: r.ceiling(), firm: r.Lineup.Firm(), wishes: r.wishes(),
		usable: slices.Repeat([]bool{true}, datacenters), usableMask: ^uint64(0) >> max(0, 64-datacenters),
		demand: make([]demand, datacenters), unaidedUntil: make([]time.Duration, datacenters),
		backlog:  backlog{lanes: map[uint64]*lane{}, brackets: map[bracketKey]*bracket{}, batch: leastBatch},
		forecast: forecast.New(r.forecastRules(datacenters)),
	}
	if p.wishes && r.Lineup.ShareMs() > 0 {
		p.lack = make([]lack, datacenters)
	}
	return p
}

// Len returns the number of waiting tickets.
func (p *Pool) Len() int { return p.tickets }

// Tickets yields every waiting ticket, in no particular order.
func (p *Pool) Tickets() iter.Seq[*Ticket] {
	return func(yield func(*Ticket) bool) {
		for l := range p.backlog.byHead.All() {
			for t := l.head; t != nil; t = t.next {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// Oldest returns a ticket that has waited longest, or nil.
func (p *Pool) Oldest() *Ticket {
	for h := &p.backlog.byHead; h.Len() > 0; {
		l := h.First()
		if h.Next() == l.head.Arrived {
			return l.head
		}
		h.Set(l, l.head.Arrived)
	}
	return nil
}

// Add queues a new arrival.
func (p *Pool) Add(t *Ticket, now time.Duration) {
	p.recordArrival(t, now)
	p.ladder.Observe(&p.rules.Lineup.Set, &t.Party)
	p.Return(t, now)
	if p.popularity != nil {
		p.popularity.noteArrival(&t.Party, p.firmValuesOf(t))
	}
	if p.popularity != nil || t.linked() != nil {
		p.holdBack(t)
	}
	p.noteGuess(t)
}

// Return queues a ticket that has been queued before, in its old place. It does
// not count as traffic. The cost grows with the ticket's distance from the
// nearer end of the queue.
func (p *Pool) Return(t *Ticket, now time.Duration) {
	p.now, p.lastChange = now, now
	for t.serial == 0 {
		p.serial++
		t.serial = p.serial
	}
	p.noteLists(t)
	p.price(t)
	t.voter, t.demandHome = nil, p.demandHomeOf(t)
	p.enqueue(t)
	p.account(t, t.Seats())
	p.tickets++
	if timeout := p.timeoutOf(t); timeout < p.rules.Timeout {
		p.sampler.next = min(p.sampler.next, now+timeout/samplesPerTimeout)
	}
}

// Remove takes a ticket out of the pool, if it is in it. A search that Next has
// paused may still read the ticket's Party, which must keep its value.
func (p *Pool) Remove(t *Ticket) {
	if t.lane == nil {
		return
	}
	if p.now-t.Arrived >= scale(p.rules.Timeout, 0.9) { // it has timed out since the pool last knew the time
		p.notePaid(t, nowhere)
	}
	p.remove(t)
}

func (p *Pool) remove(t *Ticket) {
	if v := t.voter; v != nil {
		p.detach(v)
		p.removed = append(p.removed, v)
		if p.election.round.active {
			v.Ticket = new(*t) // the round goes on, and the caller may reuse t
		}
	}
	p.tickets--
	p.forecast.WaitEnded(p.now - t.Arrived)
	if p.now-t.Arrived >= p.rules.Timeout {
		p.noteWait(t)
	}
	p.account(t, -t.Seats())
	p.dequeue(t)
}

// GiveUp removes a waiting ticket whose players have tired of waiting: they
// cancelled it, or let its lease lapse. The pool learns how patient its players are.
func (p *Pool) GiveUp(t *Ticket, now time.Duration) {
	if t.lane == nil {
		return
	}
	p.now = now
	p.notePaid(t, nowhere)
	p.forecast.GaveUp(now - t.Arrived)
	p.remove(t)
}

// SetUsable puts a datacenter on the ballots, or takes it off them.
func (p *Pool) SetUsable(id datacenter.ID, usable bool, now time.Duration) {
	p.now = now
	if p.usable[id] != usable {
		p.usable[id], p.lastChange = usable, now
		p.usableChanged(id)
	}
}

// Next returns a match, whose tickets have left the pool. It does a bounded
// amount of work: if that runs out first, Wake returns the present, and the next
// call goes on from there.
func (p *Pool) Next(now time.Duration) (Match, bool) {
	defer p.endCall(p.startCall(now))
	if (p.election == nil || !p.election.round.active) && !p.update() || p.election == nil {
		return Match{}, false
	}
	known := p.popularity
	if p.allDue {
		known = nil
	}
	p.election.inBacklog = p.hasBacklog()
	m, done := p.election.decide(known)
	ok := len(m.Tickets) > 0
	if p.backlog.played += len(m.Tickets); done && !ok {
		p.startBatch()
	}
	if ok {
		m.Values = p.settleValues(m.Tickets)
		p.noteUnaided(m.Tickets)
	}
	if ok && p.lack != nil {
		p.noteLack(m.Tickets)
	}
	for _, t := range m.Tickets {
		p.notePaid(t, m.Datacenter)
		p.noteWait(t)
		p.remove(t)
	}
	return m, ok
}

// update applies to the voters what has happened since the last round, and reports
// whether it finished. Reviews that fall due meanwhile are left for the next
// update, so that they cannot put a round off for ever.
func (p *Pool) update() bool {
	// While matches keep coming, reviews may lag. A pool that is short of time would
	// otherwise review every voter for each match.
	const maxLag = time.Second
	if !p.updating && (p.election == nil || p.election.settled || p.now-p.asOf > maxLag) {
		p.asOf = p.now
	}
	// Extra voters come before new ones, who may be all that a stuck lane needs.
	done := p.election == nil || p.withdrawRemoved() && p.admitExtras()
	done = done && p.updateForecast() && p.reviewDue() && p.openLanes() && p.reopenLanes() && p.admit()
	p.updating = !done
	return done
}

// Wake returns when Next will next have work to do, or Never.
func (p *Pool) Wake() time.Duration {
	switch {
	case p.updating || p.mayAdmit() || len(p.backlog.toOpen) > 0 || p.backlog.unvisited > 0:
		return p.now
	case p.election == nil:
		return p.forecast.Due()
	case p.election.round.active || len(p.removed) > 0 || p.allDue:
		return p.now
	case p.backlog.batch <= 0: // the next batch waits for a round
		return max(p.now, p.roundsAt)
	case p.election.settled:
		return min(p.forecast.Due(), p.reviews.Next(), p.election.nextRound(), p.extrasAt())
	}
	return p.now // the last round made a match, so the next may too
}

// SkipOutage says that nobody could arrive from some instant until now. That was no lull, and no part of
// a local's time. Otherwise all who wait would vote for far datacenters, just as their neighbours come in.
func (p *Pool) SkipOutage(from, now time.Duration) {
	p.forecast.Skip(now - from)
	for v := range p.reviews.All() {
		if v.isLocal(from) {
			v.localUntil += now - from
		}
	}
}

// History returns the pool's traffic, in a form fit to store.
func (p *Pool) History() forecast.History { return p.forecast.History(p.now) }

// RememberedUntil returns when that will be of no more use, if nobody else arrives.
func (p *Pool) RememberedUntil() time.Duration { return p.forecast.RememberedUntil() }

// Recall gives a new pool the history of one that it replaces.
func (p *Pool) Recall(old forecast.History, now time.Duration) {
	p.now = now
	p.forecast.Recall(old, now)
}
