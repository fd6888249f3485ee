package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// In a pool where many cannot play, trying every anchor after every change would
// take too long. So a search skips some, and a slower sweep makes up for that:
// it tries every anchor against every candidate, a slice at a time.

// thoroughWork is the work for which a search tries every anchor, which is
// ample for an ordinary pool. It is also the length of a slice.
const thoroughWork = workPerCall / 2

// An effort is how hard a search is still trying.
type effort struct {
	stage stage
	since int    // the pool's work when the stage began
	sweep *sweep // nil unless the search is a slice of one
}

// A stage says which anchors a search tries.
type stage int

const (
	everyAnchor stage = iota
	onlyHeads         // of lanes, and the youngest. A crowded roll begins here in a backlog, as those behind a head would fail alike
	onlyYoungest
)

// mayTry reports whether a search tries an anchor with so many younger seats
// behind it. As it runs long it narrows to the heads of lanes, and then to the
// youngest, so that the stuck do not delay newcomers.
func (e *election) mayTry(effort *effort, anchor *voter, younger int) bool {
	if e.work-effort.since >= thoroughWork {
		effort.stage, effort.since = effort.stage+1, e.work
	}
	youngest := younger < 2*e.rules.Lineup.Size()
	return effort.stage == everyAnchor || effort.stage == onlyHeads && anchor.prev == nil || effort.stage <= onlyYoungest && youngest
}

// A sweep is a pass over the anchors of one roll, or of a whole classic pool.
type sweep struct {
	id        datacenter.ID
	from      queuePlace // the next anchor
	scheduled bool       // it is in the election's sweeps
	again     bool       // a search skipped something after this pass began
}

// scheduleSweep notes that a search has left out something which a sweep must try.
func (e *election) scheduleSweep(s *sweep) {
	if s.scheduled {
		s.again = s.from.arrived != fromTheStart
		return
	}
	if len(e.sweeps) == 0 {
		e.delaySweeps(e.now)
	}
	s.scheduled, s.from = true, queuePlace{arrived: fromTheStart}
	e.sweeps = append(e.sweeps, s)
}

// dueSweep returns the sweep to take a slice of, at most once in a round.
func (e *election) dueSweep() *sweep {
	if len(e.sweeps) == 0 || e.sweepsAt > e.now || e.round.swept {
		return nil
	}
	e.round.swept = true
	return e.sweeps[0]
}

// endSlice notes the anchors that the first sweep has left, and gives the next its
// turn. A slice that found a group may find another, so it needs no rest.
func (e *election) endSlice(left []*voter, start int, found bool) {
	s := e.sweeps[0]
	switch {
	case len(left) > 0:
		s.from = left[0].queued
	case s.again:
		s.from, s.again = queuePlace{arrived: fromTheStart}, false
	default:
		s.scheduled = false
	}
	e.round.sweepFound = found
	if found {
		return
	}
	e.sweeps = slices.Delete(e.sweeps, 0, 1)
	if s.scheduled {
		e.sweeps = append(e.sweeps, s)
	}
	e.restSweeps(start)
}
