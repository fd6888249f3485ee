package runoff

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

const (
	// A roll of so many voters is crowded: it holds many who cannot play, and
	// searching it for every arrival would mostly repeat the last failure. So it
	// rests after one, usually for some milliseconds.
	crowdedRoll = 64

	// maxSearched is the most voters that one search sees: the oldest and the
	// youngest, half each. It bounds the steps that scan a whole roll.
	maxSearched = 16_384

	fromTheStart = time.Duration(math.MinInt64)
)

// A rollSearch looks through one roll for the proposal with the oldest anchor. An
// anchor is the oldest ticket of its group.
type rollSearch struct {
	active  bool
	id      datacenter.ID
	voters  []*voter // oldest first
	next    int      // the anchor being tried
	younger int      // the seats from that anchor on
	start   int      // the pool's work when the search began
	effort  effort
}

// collectProposals searches the rolls that have changed, and the one whose sweep
// is due, and reports whether it finished.
func (p *Pool) collectProposals() bool {
	if !p.propagateHomeChanges() {
		return false
	}
	for p.search.active || p.startSearch() {
		found, done := p.resumeSearch()
		if !done {
			return false
		}
		p.endSearch(found)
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

// startSearch begins the round's next search, if it has one.
func (p *Pool) startSearch() bool {
	if p.round.hurried && p.round.found {
		return false
	}
	for len(p.changed) > 0 {
		id := p.changed[len(p.changed)-1]
		p.changed = p.changed[:len(p.changed)-1]
		if r := &p.rolls[id]; r.restUntil > p.now {
			p.resting, p.restUntil = append(p.resting, id), min(p.restUntil, r.restUntil)
			continue
		}
		p.rolls[id].changed = false
		p.beginSearch(id)
		return true
	}
	s := p.dueSweep()
	if s == nil || len(p.rolls[s.id].proposal.voters) > 0 {
		return false
	}
	p.beginSearch(s.id)
	for p.search.effort.sweep = s; p.search.next < len(p.search.voters) && p.search.voters[p.search.next].queued.before(s.from); {
		p.search.advance()
	}
	return true
}

func (p *Pool) beginSearch(id datacenter.ID) {
	r := &p.rolls[id]
	p.ranked, p.noSurplus, p.takersListed, p.surveys = p.ranked[:0], false, false, p.surveys[:0]
	p.search = rollSearch{active: true, id: id, voters: r.voters, younger: r.seats, start: p.work, effort: effort{since: p.work}}
	if n := len(r.voters); n > maxSearched {
		p.search.voters = slices.Concat(r.voters[:maxSearched/2], r.voters[n-maxSearched/2:])
		p.search.younger = 0
		for _, v := range p.search.voters {
			p.search.younger += v.size
		}
	}
}

func (s *rollSearch) advance() {
	s.younger -= s.voters[s.next].size
	s.next++
}

// resumeSearch tries anchors, oldest first, until one has a group.
func (p *Pool) resumeSearch() (found, done bool) {
	s, r, fewest := &p.search, &p.rolls[p.search.id], p.rules.fewest()
	for ; s.next < len(s.voters) && s.younger >= fewest; s.advance() {
		anchor := s.voters[s.next]
		if p.attempt.anchor == nil {
			sweeping := s.effort.sweep != nil
			if !sweeping && !r.change.couldHelp(anchor, s.id) && anchor.relaxedAt <= r.searched {
				continue
			}
			if sliceEnded := sweeping && p.work-s.start >= thoroughWork; sliceEnded || p.overBudget() {
				return false, sliceEnded
			}
			if !sweeping && p.skips(r, anchor) {
				continue
			}
			if p.rolesFillable(s.id, s.voters, s.next) {
				p.startAttempt(s.id, anchor, s.voters[s.next+1:], sweeping)
			}
		}
		if p.attempt.anchor != nil {
			if found, done = p.resumeAttempt(&r.sweep); found || !done {
				return found, done
			}
		}
		r.blocker = anchor.blocker
		if p.noSurplus && r.residents < fewest {
			break
		}
	}
	s.next = len(s.voters)
	return false, true
}

// skips reports whether the search passes over an anchor that a change could have
// helped. Unless that anchor has already failed since, a sweep is then owed.
func (p *Pool) skips(r *roll, anchor *voter) bool {
	s, failed := &p.search, anchor.queued.arrived < r.resume
	skip := failed || !p.mayTry(&s.effort, anchor, s.younger-anchor.size)
	if skip && (!failed || anchor.relaxedAt > r.searched) {
		p.owe(&r.sweep)
	}
	return skip
}

func (p *Pool) endSearch(found bool) {
	s, r := &p.search, &p.rolls[p.search.id]
	switch s.active = false; {
	case s.effort.sweep != nil:
		p.endSlice(s.voters[s.next:], s.start, found)
	case !found:
		p.work += 8 * len(s.voters)
		r.change, r.searched, r.resume = changeSpan{}, p.tick, fromTheStart
		if len(r.voters) >= max(crowdedRoll, 2*p.rules.Lineup.Size()) {
			r.restUntil = p.restRoll(s.start)
		}
	case len(r.voters) >= crowdedRoll && !p.rules.Lineup.Plain():
		r.resume = s.voters[s.next].queued.arrived
	}
	if found {
		p.propose(&r.proposal)
		p.round.found = true
		if !r.proposed {
			r.proposed, p.proposed = true, append(p.proposed, s.id)
		}
	}
}
