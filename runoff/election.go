package runoff

import (
	"cmp"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
	"github.com/caucus/caucus/runoff/forecast"
)

// An election holds the ballots of a pool's voters, and decides matches from them in rounds.
type election struct {
	*pacer
	rules   *Rules
	usable  []bool // the pool's
	ceiling datacenter.Ping
	finder  finder

	rolls []roll // by datacenter
	tick  uint64 // a counter that tells whether a rule relaxed before a search or after it

	// The rolls that need attention.
	changedHomes []datacenter.ID // voters whose home they are have come or gone
	propagated   int             // how many voters of the first of those have been seen to
	changed      []datacenter.ID // they need a new search
	resting      []datacenter.ID // so do these, but none before restUntil
	proposed     []datacenter.ID // they may hold a proposal
	restUntil    time.Duration
	nextPlays    time.Duration // when the first of the proposals that wait for a lull may play
	sweeps       []*sweep      // those that are scheduled, in the order of their turns
	sweptAt      time.Duration // when the last slice of one ended

	inBacklog  bool  // see Pool.hasBacklog
	round      round // the one under way, or the last
	settled    bool  // the last made no match
	search     rollSearch
	screen     screen
	latest     proposal // that the search found
	rivals     []datacenter.ID
	electorate []*voter
	count      count.Runoff

	// The classic policy counts every voter after each change.
	byAge   []*voter // oldest first; one who is held back has no ballot, and is left out
	recheck bool
	classic classicCount
}

func newElection(r *Rules, usable []bool, pace *pacer, waves *forecast.Waves) *election {
	e := &election{pacer: pace, rules: r, usable: usable, ceiling: r.ceiling(), rolls: make([]roll, len(usable)), restUntil: Never}
	e.finder = newFinder(r, pace, e.rolls, waves)
	return e
}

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

// decide starts or resumes a round, and reports whether it has ended, with a match or without. It is
// given the pool's popularity, if there is one, when every voter's values are known.
func (e *election) decide(known *popularity) (Match, bool) {
	if !e.round.active {
		if e.roundsAt > e.now {
			return Match{}, false
		}
		e.round = round{active: true, start: e.work, hurried: e.round.spoiled}
		e.finder.popularity = cmp.Or(e.finder.popularity, known)
		e.wakeResting()
	}
	runoff := e.queueRunoff
	if e.rules.Policy == Classic {
		runoff = e.classicRunoff
	}
	m, done := runoff()
	if !done {
		return Match{}, false
	}
	matched := len(m.Tickets) > 0
	e.round.active, e.settled = false, !matched
	if !matched && !e.round.spoiled {
		e.restRounds(e.round.start)
	} else if !e.round.sweepFound {
		e.delaySweeps(e.sweptAt)
	}
	if !matched && len(e.proposed) > 0 { // a roll that has a proposal cannot be swept
		e.delaySweeps(e.now)
	}
	if e.round.swept {
		e.sweptAt = e.now
	}
	return m, true
}

// nextRound returns when a round next has anything to do.
func (e *election) nextRound() time.Duration {
	at := e.restUntil
	if len(e.sweeps) > 0 {
		at = min(at, e.sweepsAt)
	}
	if e.recheck || len(e.changedHomes)+len(e.changed) > 0 || len(e.proposed) > 0 && e.round.spoiled {
		at = e.now
	} else if len(e.proposed) > 0 {
		at = min(at, e.nextPlays)
	}
	return max(at, e.roundsAt)
}
