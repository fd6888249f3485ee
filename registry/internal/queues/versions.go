package queues

import (
	"time"

	"github.com/caucus/caucus/registry/api"
)

const (
	// provenAfter is how many matches show that a version is one that people play.
	provenAfter = 10
	// ownVersions is how many unproven ones a sender may always have in a queue.
	ownVersions = 16
)

// CheckRoom says why the queue cannot take a sender's ticket for a version.
//
// Anyone can make up versions. So beyond a few, a sender may have only as many
// unproven ones as there is room left, and never uses up the room of others.
func (q *Queue) CheckRoom(version, sender string, limit int) *api.Error {
	room := limit - len(q.pools) + q.idle.Len()
	switch {
	case q.pools[version] != nil:
	case room <= 0:
		return api.ErrBusy.Errorf("queue %s has %d versions, which is the limit", q.Name, limit)
	case q.unproven[sender] >= max(ownVersions, room):
		return api.ErrBusy.Errorf("this client has brought %d little-played versions to queue %s, which is its share", q.unproven[sender], q.Name)
	}
	return nil
}

// makeRoom gives a version a pool, if need be in place of the one that has been empty longest.
func (q *Queue) makeRoom(version, sender string, limit int, now time.Duration) {
	if q.pools[version] != nil {
		return
	}
	if len(q.pools) >= limit { // CheckRoom has found one
		q.idle.Front().Value.(*pool).drop(now)
	}
	if p := q.poolFor(version, now); sender != "" && p.matches < provenAfter {
		p.openedBy = sender
		q.unproven[sender]++
	}
}

// disown stops counting a pool against the sender who brought its version.
func (p *pool) disown() {
	if unproven := p.queue.unproven; unproven[p.openedBy] > 1 {
		unproven[p.openedBy]--
	} else {
		delete(unproven, p.openedBy)
	}
	p.openedBy = ""
}

// count adds an entry to the pool's number, or with -1 takes one away.
func (p *pool) count(change int) {
	p.entries += change
	switch idle := &p.queue.idle; {
	case p.entries == 0 && p.idle == nil:
		p.idle = idle.PushBack(p)
	case p.entries > 0 && p.idle != nil:
		idle.Remove(p.idle)
		p.idle = nil
	}
}
