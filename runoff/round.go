package runoff

import "time"

// A round decides at most one match. It may take many calls to Next, and no voter
// joins, leaves or changes its ballot meanwhile, so each of its steps can simply
// go on where it paused. A ticket that is removed keeps its vote to the end of the
// round, but no match that includes it is made.
type round struct {
	active bool
	start  int // the pool's work when it began
	// hurried is set if removals spoiled the last round. This one then takes the
	// first group that it finds, or a pool with many removals might never match.
	hurried bool

	found      bool // some search has found a group
	counting   bool // the votes are being counted
	spoiled    bool // a group was found, and then lost a ticket or its datacenter
	swept      bool
	sweepFound bool
}

// decide starts or resumes a round, and returns its match if it ends with one.
func (p *Pool) decide() (Match, bool) {
	if !p.round.active {
		if p.roundsAt > p.now {
			return Match{}, false
		}
		p.round = round{active: true, start: p.work, hurried: p.round.spoiled}
		p.narrowing.needed = p.narrowing.needed || p.popularity != nil && !p.allDue
		p.wakeResting()
	}
	runoff := p.queueRunoff
	if p.rules.Policy == Classic {
		runoff = p.classicRunoff
	}
	m, done := runoff()
	if !done {
		return Match{}, false
	}
	matched := len(m.Tickets) > 0
	p.round.active, p.settled = false, !matched
	if !matched && !p.round.spoiled {
		p.restRounds(p.round.start)
	} else if !p.round.sweepFound {
		p.delaySweeps(p.sweptAt)
	}
	if p.round.swept {
		p.sweptAt = p.now
	}
	return m, matched
}

// nextRound returns when a round next has anything to do.
func (p *Pool) nextRound() time.Duration {
	at := p.restUntil
	if len(p.sweeps) > 0 {
		at = min(at, p.sweepsAt)
	}
	if p.recheck || len(p.changedHomes)+len(p.changed)+len(p.proposed) > 0 {
		at = p.now
	}
	return max(at, p.roundsAt)
}
