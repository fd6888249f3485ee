package match

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/ledger"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

// An Entry is a ticket's place in one queue. It is in its pool, or else set
// aside for a match that may yet be dissolved. It must not move once it is added.
type Entry struct {
	ticket     runoff.Ticket
	pool       *pool
	alarm.Slot // set while it is restored, and not yet in its pool
	aside      bool
}

// Admit makes an entry for some players, or says why they could never play in this queue.
func (q *Queue) Admit(members []model.Member) (Entry, *api.Error) {
	var t runoff.Ticket
	t.Players, t.Pings = make([]lineup.Player, len(members)), members[0].Pings
	if len(members) > 1 {
		t.Pings = slices.Clone(t.Pings)
	}
	for i, m := range members {
		traits, err := model.Traits(q.Queue, m.Wishes)
		if err != nil {
			return Entry{}, err
		}
		t.Players[i] = lineup.Player{ID: m.ID, Traits: traits}
		if !math.IsNaN(m.Skill) {
			t.Players[i].Skill = m.Skill
		}
		if i > 0 {
			t.Pings.Worsen(m.Pings)
		}
	}
	if err := q.Rules.Lineup.Admit(&t.Party); err != nil {
		return Entry{}, api.ErrBadRequest.Errorf("%v", err).In("party")
	}
	return Entry{ticket: t}, q.checkReach(t.Pings, len(members))
}

func (q *Queue) checkReach(pings datacenter.Pings, players int) *api.Error {
	nearest, ping := pings.Best()
	limit, directory := q.Rules.MaxPing.Milliseconds(), q.shard.Sites.Directory
	switch {
	case ping <= q.Rules.MaxPing:
		return nil
	case players > 1:
		return api.ErrNoDatacenter.Errorf("no datacenter is within max_ping (%v ms) of every member", limit).In("party")
	case ping == datacenter.Unreachable:
		return api.ErrNoDatacenter.Errorf("none is to a known datacenter within max_ping (%v ms); the config has %s",
			limit, model.Listed(directory.Names())).In("pings")
	}
	return api.ErrNoDatacenter.Errorf("the best is %v ms, to %s, but max_ping is %v ms",
		ping.Milliseconds(), directory.Name(nearest), limit).In("pings")
}

// Add queues the entry of a ticket that has just arrived.
func (q *Queue) Add(e *Entry, t *ledger.Ticket, now time.Duration) {
	p := q.enter(e, t, now)
	if q.servers != nil {
		q.servers.release(e, anyServer)
	}
	p.lastArrival = now
	if !q.isReady() {
		e.requeue(now)
		return
	}
	p.Add(&e.ticket, now)
	p.expect(&e.ticket, now)
	p.schedule(now)
}

// Restore queues the entry of a ticket that arrived earlier, and so is not traffic.
func (q *Queue) Restore(e *Entry, t *ledger.Ticket, now time.Duration) {
	q.enter(e, t, now)
	q.spend(e.cost())
	e.requeue(now)
}

func (q *Queue) enter(e *Entry, t *ledger.Ticket, now time.Duration) *pool {
	e.ticket.ID, e.ticket.Arrived, e.pool = t.ID(), t.Arrived(), q.poolFor(t.Pool().Version, now)
	e.pool.count(1)
	q.waiting += len(e.ticket.Players)
	if q.servers != nil {
		q.servers.line.add(e)
	}
	return e.pool
}

// requeue puts an entry in its place, or in line for it.
func (e *Entry) requeue(now time.Duration) {
	if q := e.Queue(); q.isReady() {
		e.pool.Return(&e.ticket, now)
	} else {
		q.unsorted.Set(e, e.ticket.Arrived)
	}
	e.pool.schedule(now)
}

// withdraw undoes requeue.
func (e *Entry) withdraw() {
	e.pool.Remove(&e.ticket)
	e.Queue().unsorted.Clear(e)
}

func (e *Entry) isUnsorted() bool { return e.Queue().unsorted.At(e) != alarm.Never }

// cost is the work of admitting the entry, or of finding its place.
func (e *Entry) cost() time.Duration {
	return time.Duration(len(e.ticket.Players)) * (seatCost + time.Duration(len(e.ticket.Pings))*pingCost)
}

// Queue returns the queue to which the entry was added.
func (e *Entry) Queue() *Queue { return e.pool.queue }

// CanChange reports whether Change would be quick. Finding an entry's place
// again is a walk along its pool.
func (e *Entry) CanChange() bool {
	const deepest = 10_000
	return e.pool.Len() <= deepest
}

// Change gives an entry that is in its pool the pings of another, which was
// admitted for the same players. It keeps its place.
func (e *Entry) Change(to Entry, now time.Duration) {
	e.withdraw()
	to.ticket.ID, to.ticket.Arrived = e.ticket.ID, e.ticket.Arrived
	e.ticket = to.ticket
	e.requeue(now)
}

// SetAside keeps an entry from any other placement.
func (e *Entry) SetAside() {
	e.withdraw()
	e.aside = true
}

// Return puts an entry back in its place, since the match for which it was set aside is off.
func (e *Entry) Return(match string, now time.Duration) {
	e.aside = false
	if s := e.Queue().servers; s != nil {
		s.release(e, match)
	}
	e.requeue(now)
}

// Remove takes an entry out of its queue for good.
func (e *Entry) Remove(now time.Duration) {
	p, q := e.pool, e.Queue()
	e.withdraw()
	p.count(-1)
	q.waiting -= len(e.ticket.Players)
	if q.servers != nil {
		q.servers.line.remove(e)
	}
	p.schedule(now)
}
