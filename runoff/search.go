package runoff

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

const (
	// thoroughWork is the work for which a search tries every anchor. It is ample for
	// an ordinary pool.
	thoroughWork = workPerCall / 2
	// A roll of so many voters is crowded: it holds many who cannot play, and
	// searching it for every arrival would mostly repeat the last failure. So it
	// rests after one, in proportion to the work wasted, and takes its arrivals in
	// batches. The rest is usually some milliseconds.
	crowdedRoll = 64
	restPerWork = 500 * time.Nanosecond

	fromTheStart = time.Duration(math.MinInt64)
)

// collectProposals searches the rolls that have changed, and reports whether it
// finished.
func (p *Pool) collectProposals() bool {
	p.propagateHomeChanges()
	p.wakeResting()
	for len(p.changed) > 0 {
		if p.overBudget() {
			return false
		}
		id := p.changed[len(p.changed)-1]
		p.changed = p.changed[:len(p.changed)-1]
		r := &p.rolls[id]
		if r.restUntil > p.now {
			p.resting, p.restUntil = append(p.resting, id), min(p.restUntil, r.restUntil)
			continue
		}
		if r.changed = false; p.search(id) && !r.proposed {
			r.proposed, p.proposed = true, append(p.proposed, id)
		}
	}
	p.proposed = slices.DeleteFunc(p.proposed, func(id datacenter.ID) bool {
		r := &p.rolls[id]
		r.proposed = len(r.proposal.voters) > 0
		return !r.proposed
	})
	return true
}

// wakeResting puts the resting rolls back in line once the first of them is due.
func (p *Pool) wakeResting() {
	if p.restUntil <= p.now {
		p.changed, p.resting, p.restUntil = append(p.changed, p.resting...), p.resting[:0], Never
	}
}

// search finds a roll's proposal with the oldest anchor. An anchor is the oldest
// ticket of its group, and only those that a change could have helped are tried.
func (p *Pool) search(id datacenter.ID) bool {
	r := &p.rolls[id]
	p.ranked, p.noSurplus, p.takers = p.ranked[:0], false, p.takers[:0]
	start, younger := p.work, r.seats
	for i, anchor := range r.voters {
		if younger < p.rules.fewest() {
			break
		}
		younger -= anchor.size
		helped := r.change.couldHelp(anchor, id) || anchor.relaxedAt > r.searched
		if !helped || anchor.Arrived < r.resume || !p.mayTry(anchor, younger, p.work-start) {
			continue
		}
		if p.rolesFillable(id, i) && p.gather(id, anchor, r.voters[i+1:]) {
			if len(r.voters) >= crowdedRoll && !p.rules.Lineup.Plain() {
				r.resume = anchor.Arrived
			}
			p.propose(&r.proposal)
			return true
		}
		if r.blocker = anchor.blocker; p.noSurplus && r.residents < p.rules.fewest() {
			break
		}
	}
	p.work += 8 * len(r.voters)
	r.change, r.searched, r.resume = changeSpan{}, p.tick, fromTheStart
	if len(r.voters) >= max(crowdedRoll, 2*p.rules.Lineup.Size()) {
		r.restUntil = p.now + time.Duration(p.work-start)*restPerWork
	}
	return false
}

// mayTry reports whether a search that has done so much work tries an anchor with
// so many younger seats behind it. In a hard pool it narrows to the heads of
// lanes, and then to the youngest, so that the stuck cannot block newcomers.
func (p *Pool) mayTry(anchor *voter, younger, work int) bool {
	switch work / thoroughWork {
	case 0:
		return true
	case 1:
		return anchor.prev == nil
	case 2:
		return younger < 2*p.rules.Lineup.Size()
	}
	return false
}
