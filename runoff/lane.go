package runoff

import (
	"container/heap"

	"github.com/caucus/caucus/datacenter"
)

// A lane queues tickets that could stand in for one another: they share a first
// choice, a section, a narrow band of skill, a party size and their roles.
//
// Only the front of a lane votes. If more than a match's worth of its tickets cannot
// play, nor could those behind them, so a backlog of any depth costs only memory.
type lane struct {
	key        uint64
	head, tail *Ticket
	cursor     *Ticket // the first that may yet be admitted to vote
	newest     turn    // the latest of those admitted
	since      turn    // no later than the head's
	reach      uint64  // the datacenters that its tickets can reach, as bits
	section    *section
	voting     int32 // seats
	place      int32 // in its section's lanes
	rank       int32 // in the backlog's heap
	open       bool  // its section has had enough company to fill a match
	calling    bool  // it is on the backlog's list
}

// A backlog holds every ticket of a pool, lane by lane.
type backlog struct {
	lanes    map[uint64]*lane
	byHead   byHead
	sections map[sectionKey]*section
	open     []*section // those with an open lane
	calling  []*lane    // those that may have a ticket to admit
}

// bit returns a datacenter's place in a lane's reach. Datacenters share bits
// when there are more than 64, which costs at worst a needless look.
func bit(id int) uint64 { return 1 << (id & 63) }

func (p *Pool) enqueue(t *Ticket) {
	l := p.laneFor(t)
	l.insert(t)
	if l.head == t && l.tail == t {
		l.since, l.newest = t.turn(), t.turn()
		heap.Push(&p.backlog.byHead, l)
	} else if l.head == t {
		p.backlog.byHead.update(l)
	}
	l.extend(t.Pings, p.rules.MaxPing)
	if l.cursor == nil || t.before(l.cursor) {
		l.cursor = t
	}
	p.tally(l.section, t, t.seats())
	p.openAround(l.section)
	p.backlog.call(l)
}

// extend adds the datacenters within limit to the lane's reach.
func (l *lane) extend(pings datacenter.Pings, limit datacenter.Ping) {
	reach := l.reach
	for id := 0; id < len(pings) && reach != ^uint64(0); id++ {
		within := uint64((int64(pings[id]) - int64(limit) - 1) >> 63) // all ones or none, without a branch to mispredict
		reach |= bit(id) & within
	}
	l.reach = reach
}

func (p *Pool) dequeue(t *Ticket) {
	l := t.lane
	l.remove(t)
	p.tally(l.section, t, -t.seats())
	if l.head == nil {
		p.backlog.close(l)
	}
}

// insert finds t's place from both ends at once: new tickets belong at the
// back, and returned ones near the front.
func (l *lane) insert(t *Ticket) {
	t.lane, t.prev, t.next = l, l.tail, nil
	for front := l.head; t.prev != nil && t.before(t.prev); front = front.next {
		if t.before(front) {
			t.prev, t.next = front.prev, front
			break
		}
		t.prev, t.next = t.prev.prev, t.prev
	}
	l.link(t.prev, t)
	l.link(t, t.next)
}

func (l *lane) remove(t *Ticket) {
	if l.cursor == t {
		l.cursor = t.next
	}
	l.link(t.prev, t.next)
	t.lane, t.prev, t.next = nil, nil, nil
}

// link makes neighbours of a and b. Nil stands for an end of the lane.
func (l *lane) link(a, b *Ticket) {
	if a == nil {
		l.head = b
	} else {
		a.next = b
	}
	if b == nil {
		l.tail = a
	} else {
		b.prev = a
	}
}

func (b *backlog) call(l *lane) {
	if l.open && !l.calling && l.cursor != nil {
		l.calling = true
		b.calling = append(b.calling, l)
	}
}

// admit lets the front of each lane vote, and reports whether it finished.
func (p *Pool) admit() bool {
	b := &p.backlog
	for len(b.calling) > 0 {
		l := b.calling[len(b.calling)-1]
		if l.reach&p.usableMask != 0 {
			for l.cursor != nil && p.hasRoom(l) {
				if p.tired() {
					return false
				}
				t := l.cursor
				l.cursor = t.next
				p.enrol(t)
			}
		}
		l.calling, b.calling = false, b.calling[:len(b.calling)-1]
	}
	return true
}

// hasRoom reports whether the ticket at a lane's cursor may vote. The front is
// longer for a ticket that has been overtaken, and while the lane's first choice
// is unusable, since its votes then scatter.
func (p *Pool) hasRoom(l *lane) bool {
	front := max(2*p.rules.Lineup.Size(), 32)
	if p.rules.Lineup.Skill != nil {
		front = front * 5 / 8 // the lanes of neighbouring bands add to the choice
	}
	if !p.usable(l.cursor.nearest) || l.cursor.turn().before(l.newest) {
		front *= 8
	}
	return int(l.voting) < front
}

// reopenLanes follows a change in whether a datacenter is usable. Tickets that
// were passed over for having nowhere to play get another look.
func (p *Pool) reopenLanes(id datacenter.ID) {
	p.usableMask = 0
	for id, unusable := range p.unusable {
		if !unusable {
			p.usableMask |= bit(id)
		}
	}
	for _, s := range p.backlog.open {
		for _, l := range s.lanes {
			if p.usable(id) && l.reach&bit(int(id)) != 0 {
				l.cursor = l.head
			}
			p.backlog.call(l)
		}
	}
}
