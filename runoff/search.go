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
func (e *election) collectProposals() bool {
	if !e.propagateHomeChanges() {
		return false
	}
	for e.search.active || e.startSearch() {
		found, done := e.resumeSearch()
		if !done {
			return false
		}
		e.endSearch(found)
	}
	e.proposed = slices.DeleteFunc(e.proposed, func(id datacenter.ID) bool {
		r := &e.rolls[id]
		r.proposed = len(r.proposal.voters) > 0
		return !r.proposed
	})
	return true
}

// wakeResting puts the resting rolls back in line once the first of them is due.
func (e *election) wakeResting() {
	if e.restUntil <= e.now {
		e.changed, e.resting, e.restUntil = append(e.changed, e.resting...), e.resting[:0], Never
	}
}

// startSearch begins the round's next search, if it has one.
func (e *election) startSearch() bool {
	if e.round.hurried && e.round.found {
		return false
	}
	for len(e.changed) > 0 {
		id := e.changed[len(e.changed)-1]
		e.changed = e.changed[:len(e.changed)-1]
		if r := &e.rolls[id]; r.restUntil > e.now {
			e.resting, e.restUntil = append(e.resting, id), min(e.restUntil, r.restUntil)
			continue
		}
		e.rolls[id].changed = false
		e.beginSearch(id)
		return true
	}
	s := e.dueSweep()
	if s == nil || len(e.rolls[s.id].proposal.voters) > 0 {
		return false
	}
	e.beginSearch(s.id)
	for e.search.effort.sweep = s; e.search.next < len(e.search.voters) && e.search.voters[e.search.next].queued.before(s.from); {
		e.search.advance()
	}
	return true
}

func (e *election) beginSearch(id datacenter.ID) {
	r := &e.rolls[id]
	r.sweep.id, r.proposal.voters = id, r.proposal.voters[:0]
	e.search = rollSearch{active: true, id: id, voters: r.voters, younger: r.seats, start: e.work, effort: effort{since: e.work}}
	if e.inBacklog && len(r.voters) >= crowdedRoll && !e.finder.wishes { // a lane does not go by wishes
		e.search.effort.stage = onlyHeads
	}
	if n := len(r.voters); n > maxSearched {
		e.search.voters = slices.Concat(r.voters[:maxSearched/2], r.voters[n-maxSearched/2:])
		e.search.younger = 0
		for _, v := range e.search.voters {
			e.search.younger += v.size
		}
	}
	e.finder.begin(id, e.search.voters)
	e.screen.reset()
}

func (s *rollSearch) advance() {
	s.younger -= s.voters[s.next].size
	s.next++
}

// resumeSearch tries anchors, oldest first, until one has a group. In waves it goes on for a richer.
func (e *election) resumeSearch() (found, done bool) {
	s, r, fewest := &e.search, &e.rolls[e.search.id], e.rules.fewest()
	for ; s.next < len(s.voters) && s.younger >= fewest; s.advance() {
		anchor := s.voters[s.next]
		if e.finder.attempt.anchor == nil {
			sweeping := s.effort.sweep != nil
			if !sweeping && !r.change.couldHelp(anchor, s.id) && anchor.relaxedAt <= r.searched {
				continue
			}
			if sliceEnded := sweeping && e.work-s.start >= thoroughWork; sliceEnded || e.overBudget() {
				return false, sliceEnded
			}
			if !sweeping && e.skips(r, anchor) {
				continue
			}
			if e.finder.narrowing.possible = e.screen.possibleValues(&e.finder, s.next); e.finder.narrowing.possible != 0 {
				e.finder.startAttempt(s.next, sweeping)
			} else {
				anchor.missingRole = 0 // any change could help it
			}
		}
		if e.finder.attempt.anchor != nil {
			if found, done = e.finder.resumeAttempt(&e.latest, func() { e.scheduleSweep(&r.sweep) }); !done {
				return false, false
			}
			if found && (len(r.proposal.voters) == 0 || e.latest.compare(r.proposal.worth) > 0) {
				r.proposal, e.latest = e.latest, r.proposal
			}
		}
		if len(r.proposal.voters) > 0 && !e.seeksRicher(r) {
			return true, true
		}
		if e.finder.noSurplus && r.residents < fewest {
			break
		}
	}
	s.next = len(s.voters)
	return len(r.proposal.voters) > 0, true
}

// skips reports whether the search passes over an anchor that a change could have
// helped. Unless that anchor has already failed since, it schedules a sweep.
func (e *election) skips(r *roll, anchor *voter) bool {
	s, failed := &e.search, anchor.queued.arrived < r.resume
	skip := failed || !e.mayTry(&s.effort, anchor, s.younger-anchor.size)
	if skip && (!failed || anchor.relaxedAt > r.searched) {
		e.scheduleSweep(&r.sweep)
	}
	return skip
}

func (e *election) endSearch(found bool) {
	s, r := &e.search, &e.rolls[e.search.id]
	switch s.active = false; {
	case s.effort.sweep != nil:
		e.endSlice(s.voters[s.next:], s.start, found)
	case !found:
		e.work += 8 * len(s.voters)
		r.change, r.searched, r.resume = changeSpan{}, e.tick, fromTheStart
		e.restAfter(s)
	case (len(r.voters) >= crowdedRoll || e.takesLocals(r) && !e.finder.inWaves()) && !e.rules.Lineup.Plain():
		r.resume = s.voters[s.next].queued.arrived
	}
	if found {
		e.round.found = true
		if !r.proposed {
			r.proposed, e.proposed = true, append(e.proposed, s.id)
		}
	}
}

// restAfter has a roll that is crowded, or busy with locals, take its next voters in a batch.
func (e *election) restAfter(failed *rollSearch) {
	r, size := &e.rolls[failed.id], e.rules.Lineup.Size()
	r.restSeats = max(size/2, r.seats/4)
	if len(r.voters) >= max(crowdedRoll, 2*size) {
		r.restUntil = e.restRoll(failed.start)
	}
	if e.takesLocals(r) && r.seats >= size && !e.rules.Lineup.Plain() {
		r.restUntil = max(r.restUntil, e.now+scale(e.rules.localFor(), busyPart))
	}
}

func (e *election) takesLocals(r *roll) bool {
	return len(r.voters) > 0 && r.voters[len(r.voters)-1].isLocal(e.now)
}
