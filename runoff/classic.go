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

	sweep        sweep
	slice, after []*voter // in a sweep, the anchors to try, and those left for later
}

// classicRunoff decides the next match as the published algorithm does.
//
// That algorithm eliminates datacenters until the oldest ticket's choice fills a
// match, and failing that starts afresh with the next oldest. The eliminations
// are the same for every anchor, so one count serves them all: the match is that
// of the oldest ticket whose choice ever fills, in the first round that it does.
func (p *Pool) classicRunoff() (m Match, done bool) {
	c := &p.classic
	if !p.round.counting && !p.startClassicCount() {
		return Match{}, true
	}
	for !p.classicDecided() {
		switch {
		case p.overBudget():
			return Match{}, false
		case c.search.active:
			p.tryClassicAnchor()
		case len(c.untried) > 0:
			if id := c.untried[0]; p.count.Votes[id] >= p.rules.fewest() {
				c.search = rollSearch{active: true, id: id, voters: p.votersFor(id), younger: p.count.Votes[id]}
			}
			c.untried = c.untried[1:]
		default:
			moves, work := p.count.Eliminate(p.count.Weakest())
			p.work += work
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
		p.endSlice(c.after, p.round.start, found)
	}
	if !found || !p.playable(&c.best, c.record.Winner) {
		return Match{}, true
	}
	return c.best.match(c.record.Winner, c.record), true
}

// startClassicCount reports whether there is anything to count.
func (p *Pool) startClassicCount() bool {
	c := &p.classic
	c.effort, c.search.active, c.best.voters = effort{since: p.work, sweep: p.dueSweep()}, false, c.best.voters[:0]
	if s := c.effort.sweep; s != nil {
		from, _ := slices.BinarySearchFunc(p.byAge, s.from, func(v *voter, from queuePlace) int {
			if v.queued.before(from) {
				return -1
			}
			return 1
		})
		to := min(from+sweptPerCount, len(p.byAge))
		c.slice, c.after = p.byAge[from:to], p.byAge[to:]
	} else {
		crowded := func(v *voter) bool { return p.rolls[v.first].seats >= p.rules.fewest() }
		changed := p.recheck
		p.recheck = false
		if !changed || !slices.ContainsFunc(p.byAge, crowded) {
			return false
		}
	}
	p.castBallots(p.byAge, nil)
	p.work += 4 * len(p.byAge)
	c.untried = append(c.untried[:0], p.count.Standing...)
	return true
}

// classicDecided reports whether counting on could change the match.
func (p *Pool) classicDecided() bool {
	best := p.classic.best.voters
	return len(p.count.Standing) == 0 || len(best) > 0 && (best[0] == p.byAge[0] || p.round.hurried)
}

// tryClassicAnchor goes on looking, among one datacenter's voters, for an older
// anchor than the best so far.
func (p *Pool) tryClassicAnchor() {
	c, s := &p.classic, &p.classic.search
	if p.attempt.anchor == nil {
		p.work += 4
		if s.younger < p.rules.fewest() || len(c.best.voters) > 0 && !s.voters[s.next].queued.before(c.best.voters[0].queued) {
			s.active = false
			return
		}
		anchor, sweeping := s.voters[s.next], c.effort.sweep != nil
		if sweeping && slices.Contains(c.slice, anchor) || !sweeping && p.mayTry(&c.effort, anchor, s.younger-anchor.size) {
			p.locals = s.voters[s.next:]
			p.attempt = attempt{anchor: anchor, offers: onlyLocals, exhaustive: sweeping}
		} else if !sweeping {
			p.owe(&c.sweep)
		}
	}
	found, done := p.resumeAttempt(&c.sweep)
	if found {
		p.propose(&c.best)
		c.record, s.active = p.count.Record(s.id), false
	} else if done {
		s.advance()
	}
}

// votersFor returns the voters whose current choice is a datacenter, oldest first.
func (p *Pool) votersFor(id datacenter.ID) []*voter {
	p.field, p.work = p.field[:0], p.work+len(p.byAge)
	for i, v := range p.byAge {
		if p.count.Ballots[i].Choice == id {
			p.field = append(p.field, v)
		}
	}
	return p.field
}
