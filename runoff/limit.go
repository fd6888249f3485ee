package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
)

const (
	// maxStakes is how many times its stake a ticket may pay in ping, if the rest
	// of its group gains enough.
	maxStakes = 2.5
	// A ticket is overdue once it has waited overdueAfter times its expected wait.
	// The forecast was then wrong about it, so each further second adds to its
	// allowance, at overduePrice times the usual price.
	overdueAfter = 2.0
	overduePrice = 0.25
	// riskAllowed is the part of its risk of giving up that a ticket adds to its
	// allowance, so that of two at one home the less patient plays first.
	riskAllowed = 0.125
	// Between these parts of the timeout, the limit climbs to MaxPing, slowly at first.
	lastCallFrom = 0.6
	lastCallTo   = 0.85
)

// The terms of a ticket say where it would play, and what it would give up to
// play sooner.
type terms struct {
	home      datacenter.ID   // its best standing datacenter; nowhere if none is usable
	limit     datacenter.Ping // the most that a datacenter on its ballot may cost
	open      bool            // it takes any match within MaxPing
	fill      time.Duration   // the expected wait at home; zero if there is no telling
	stake     cost            // of that wait
	expected  cost            // of the match that it would bring
	allowance cost            // what it would pay above that, to be done waiting
	band      float64         // see prospect
}

var noTerms = terms{home: nowhere}

// fill returns the expected wait at a home where so many seats arrive each second.
func (r *Rules) fill(rate float64) time.Duration {
	if rate == 0 {
		return r.Timeout
	}
	return scale(time.Second, min(float64(r.Lineup.Size()-1)/2/rate, r.Timeout.Seconds()))
}

// step is the interval at which a ticket's wait is taken into account.
func (r *Rules) step() time.Duration { return max(1, min(r.Timeout/100, 3*time.Second)) }

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }

// termsOf returns a ticket's terms, and when time alone will next change them.
func (p *Pool) termsOf(t *Ticket, now time.Duration) (terms, time.Duration) {
	r, prospect := p.rules, p.prospectOf(t, now)
	if prospect.home == nowhere {
		return noTerms, Never
	}
	costs := t.costs()
	atHome := cost(costs[prospect.home])
	room := cost(p.ceiling) - atHome
	v := terms{home: prospect.home, limit: p.ceiling, open: true, expected: atHome, allowance: room}
	if prospect.tier == nil {
		return v, Never
	}
	v.fill = r.fill(prospect.rate)
	waited := (now - t.Arrived).Truncate(r.step())
	overdue, from, to := scale(v.fill, overdueAfter), scale(r.Timeout, lastCallFrom), scale(r.Timeout, lastCallTo)
	if waited >= to {
		return v, Never
	}

	var skill cost
	if r.pricesSkill() {
		skill, v.band = r.skillCost(prospect.distance), prospect.band
		room += r.skillCost(r.widestBand())
	}
	// A match is hosted where it costs its players least, and each has a say in that.
	v.expected += skill - (atHome-cost(costs[p.homeOf(t, nil)]))/cost(max(2, r.Lineup.Size()))
	stake, risk := r.stakeMs(p.patience, waited, v.fill)
	v.open, v.stake = false, costOf(stake)
	v.allowance = r.waitCost(scale(max(0, waited-overdue), overduePrice)) + costOf(riskAllowed*risk)
	if waited > from {
		late := float64(waited-from) / float64(to-from)
		v.allowance = max(v.allowance, cost(float64(room)*late*late*late))
	}
	v.allowance = min(v.allowance, room)
	v.limit = datacenter.Ping(min(atHome+skill+v.allowance+cost(maxStakes*float64(v.stake)), cost(p.ceiling)))

	steady := max(waited, min(overdue, from).Truncate(r.step()))
	switch {
	case p.patience != nil: // the chance of giving up changes with age
		steady = waited
	case v.allowance == room: // nothing is left to give before the end of last call
		steady = (to - 1).Truncate(r.step())
	}
	return v, t.Arrived + steady + r.step()
}
