package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
)

// sweptPerCount is how many anchors one slice of a classic pool's sweep tries.
const sweptPerCount = 16

// A classicCount is a round of the classic policy.
type classicCount struct {
	untried []datacenter.ID // they have gained votes since their voters were searched
	search  rollSearch      // of the voters for one of them
	effort  effort
	best    proposal
	record  count.Record // as of when the best was found

	// In a backlog, those older than the last match's anchor have just failed. They still
	// vote, but none is tried again until a voter joins or relaxes, or a round finds nothing.
	resume *queuePlace // that anchor's; nil to try all
	eldest int         // the first voter who is tried in this round

	sweep        sweep
	slice, after []*voter // in a sweep, the anchors to try, and those left for later
}

// classicRunoff decides the next match as the published algorithm does.
//
// That algorithm eliminates datacenters until the oldest ticket's choice fills a
// match, and failing that starts afresh with the next oldest. The eliminations
// are the same for every anchor, so one count serves them all: the match is that
// of the oldest ticket whose choice ever fills, in the first round that it does.
func (e *election) classicRunoff() (m Match, done bool) {
	c := &e.classic
	if !e.round.counting && !e.startClassicCount() {
		return Match{}, true
	}
	for !e.classicDecided() {
		switch {
		case e.overBudget():
			return Match{}, false
		case c.search.active:
			e.tryClassicAnchor()
		case len(c.untried) > 0:
			if id := c.untried[0]; e.count.Votes[id] >= e.rules.fewest() {
				e.beginClassicSearch(id)
			}
			c.untried = c.untried[1:]
		default:
			moves, work := e.count.Eliminate()
			e.work += work
			for _, moved := range moves {
				c.untried = append(c.untried, moved.To)
			}
		}
	}
	found := len(c.best.voters) > 0
	if c.effort.sweep != nil {
		if found {
			c.after = c.slice
		}
		e.endSlice(c.after, e.round.start, found)
	}
	if c.resume = nil; !found || !e.playable(&c.best, c.record.Winner) {
		e.recheck = e.recheck || c.eldest > 0
		return Match{}, true
	}
	if e.inBacklog && !e.rules.Lineup.Plain() && c.effort.sweep == nil {
		c.resume = new(c.best.voters[0].queued)
	}
	return c.best.match(c.record.Winner, c.record), true
}

// startClassicCount reports whether there is anything to count.
func (e *election) startClassicCount() bool {
	c := &e.classic
	c.effort, c.search.active, c.best.voters = effort{since: e.work}, false, c.best.voters[:0]
	if e.settled || !e.inBacklog { // a sweep is a dear way to the matches that any round would find
		c.effort.sweep = e.dueSweep()
	}
	if c.eldest = 0; c.resume != nil && c.effort.sweep == nil {
		c.eldest, c.effort.stage = firstFrom(e.byAge, *c.resume), onlyHeads
	}
	if s := c.effort.sweep; s != nil {
		from := firstFrom(e.byAge, s.from)
		to := min(from+sweptPerCount, len(e.byAge))
		c.slice, c.after = e.byAge[from:to], e.byAge[to:]
	} else {
		crowded := func(v *voter) bool { return e.rolls[v.first].seats >= e.rules.fewest() }
		changed := e.recheck
		e.recheck = false
		if !changed || !slices.ContainsFunc(e.byAge, crowded) {
			return false
		}
	}
	e.castBallots(e.byAge, nil)
	e.work += 4 * len(e.byAge)
	c.untried = append(c.untried[:0], e.count.Standing...)
	return true
}

// classicDecided reports whether counting on could change the match.
func (e *election) classicDecided() bool {
	best := e.classic.best.voters
	return len(e.count.Standing) == 0 || len(best) > 0 && (best[0] == e.byAge[e.classic.eldest] || e.round.hurried)
}

// tryClassicAnchor goes on looking, among one datacenter's voters, for an older
// anchor than the best so far.
func (e *election) tryClassicAnchor() {
	c, s := &e.classic, &e.classic.search
	if e.finder.attempt.anchor == nil {
		e.work += 4
		if s.younger < e.rules.fewest() || len(c.best.voters) > 0 && !s.voters[s.next].queued.before(c.best.voters[0].queued) {
			s.active = false
			return
		}
		anchor, sweeping := s.voters[s.next], c.effort.sweep != nil
		if sweeping && !slices.Contains(c.slice, anchor) || !sweeping && !e.mayTry(&c.effort, anchor, s.younger-anchor.size) {
			if s.advance(); !sweeping {
				e.scheduleSweep(&c.sweep)
			}
			return
		}
		e.finder.startUnweighed(s.id, s.voters[s.next:], sweeping)
	}
	found, done := e.finder.resumeAttempt(&c.best, func() { e.scheduleSweep(&c.sweep) })
	if found {
		c.record, s.active = e.count.Record(s.id), false
	} else if done {
		s.advance()
	}
}

// beginClassicSearch takes the voters whose current choice is a datacenter, oldest first.
func (e *election) beginClassicSearch(id datacenter.ID) {
	voters, seats, ballots := e.electorate[:0], 0, e.count.Ballots
	for i := e.classic.eldest; i < len(ballots); i++ {
		if ballots[i].Choice == id {
			voters, seats = append(voters, e.byAge[i]), seats+ballots[i].Seats
		}
	}
	e.electorate, e.work = voters, e.work+len(ballots)-e.classic.eldest
	e.classic.search = rollSearch{active: true, id: id, voters: voters, younger: seats}
}
