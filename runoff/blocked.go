package runoff

import (
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
)

// samplesPerTimeout is how often, at most, a pool notes what blocks its voters. It
// does so just before they change, so an idle pool need not.
const samplesPerTimeout = 16

// A blockerKind is a Blocker without its figures. The zero value is none.
type blockerKind uint8

func (b Blocker) kind() blockerKind { return blockerKind(b.Cause)<<4 | blockerKind(b.Rule) }

// A blockedTime divides a ticket's wait among the three blockers that took most
// of it. It is small, as every ticket has one: times are in 255ths of the timeout.
type blockedTime struct {
	kinds   [3]blockerKind
	times   [3]uint8
	through uint8 // how much of the wait is accounted for
	have    uint8 // seats, when they were last too few
}

// blame puts the wait that is not yet accounted for, up to some instant, down to b.
func (p *Pool) blame(t *Ticket, record *blockedTime, b Blocker, until time.Duration) {
	through := uint8(255 * min(1, max(0, float64(until-t.Arrived)/float64(max(1, p.rules.Timeout)))))
	if through <= record.through {
		return
	}
	i := slices.Index(record.kinds[:], b.kind())
	if i < 0 {
		i = slices.Index(record.times[:], slices.Min(record.times[:]))
		record.kinds[i], record.times[i] = b.kind(), 0
	}
	record.times[i] += through - record.through
	record.through = through
	if b.Need > 0 {
		record.have = uint8(min(b.Have, 255))
	}
}

// blameLane accounts for a wait that passed while no ticket of the lane could vote.
func (p *Pool) blameLane(t *Ticket, record *blockedTime) {
	if l := t.lane; l.blockedBy != 0 {
		b := l.blockedBy.blocker()
		if b.Cause == TooFew {
			b.Have, b.Need = p.rules.fewest()-1, p.rules.fewest() // at most
		}
		p.blame(t, record, b, l.blockedUntil)
	}
}

func (k blockerKind) blocker() Blocker {
	return Blocker{Cause: Cause(k >> 4), Rule: lineup.Blocker(k & 15)}
}

// sampleBlockers notes what blocks each voter, if that is due, and reports whether it finished.
func (p *Pool) sampleBlockers() bool {
	interval := p.rules.Timeout / samplesPerTimeout
	if len(p.unsampled) == 0 && p.now >= p.sampleAt {
		p.unsampled, p.sampleAt = slices.AppendSeq(p.unsampled, p.reviews.All()), p.now+interval
	}
	for ; len(p.unsampled) > 0; p.unsampled = p.unsampled[:len(p.unsampled)-1] {
		if p.overBudget() {
			return false
		}
		p.work += 20
		if v := p.unsampled[len(p.unsampled)-1]; !v.removed && p.now-v.queued.arrived >= interval {
			p.blame(v.Ticket, &v.blocked, p.voterBlocker(v, p.now), p.now)
		}
	}
	return true
}

// LongestBlocker returns what has kept a waiting ticket from a match for longest,
// to within about a sixteenth of the timeout. That tells more than [Pool.Blocker]
// of a ticket that expires, since those who waited with it may just have expired too.
func (p *Pool) LongestBlocker(t *Ticket, now time.Duration) Blocker {
	if t.lane == nil {
		return Blocker{}
	}
	record, present := t.blocked, p.Blocker(t, now)
	p.blameLane(t, &record)
	if v := t.voter; v != nil && present.Cause != NoDatacenter {
		// No sample has been due since the voters last changed.
		p.blame(t, &record, p.voterBlocker(v, now), now)
	}
	p.blame(t, &record, present, now)
	kind := record.kinds[slices.Index(record.times[:], slices.Max(record.times[:]))]
	if kind == 0 || kind == present.kind() {
		return present
	}
	longest := kind.blocker()
	if longest.Cause == TooFew || longest.Cause == Scattered {
		longest.Need = p.rules.Lineup.Fewest(now, &t.Party)
		longest.Have = min(int(record.have), longest.Need-1)
	}
	return longest
}
