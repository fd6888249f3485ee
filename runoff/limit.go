package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
)

const (
	// maxStakes is how many times its stake a ticket may pay in ping, if the rest
	// of its group gains enough.
	maxStakes = 2.0
	// A ticket is overdue once it has waited overdueAfter times its expected wait.
	// The forecast was then wrong about it, so each further second adds to its
	// allowance, at overduePrice times the usual price.
	overdueAfter = 2.0
	overduePrice = 0.25
	// Between these parts of the timeout, the limit climbs to MaxPing, slowly at first.
	lastCallFrom = 0.6
	lastCallTo   = 0.85
)

// The terms of a ticket say where it would play, and what it would give up to
// play sooner. Prices are in the units of a Ping.
type terms struct {
	home      datacenter.ID // its best standing datacenter; nowhere if none is usable
	limit     datacenter.Ping
	fill      time.Duration // the expected wait at home; zero if there is no telling
	stake     int64         // the price of that wait
	allowance int64         // what it would pay above its ping at home, to be done waiting
	open      bool          // it takes any match within MaxPing
}

// urgency returns the milliseconds that a second of waiting is worth, at a home
// with some expected wait. It is MsPerSecond unless that is small: however patient
// the players, a wait that nears the timeout risks their not playing at all.
func (r *Rules) urgency(fill time.Duration) float64 {
	timeout := max(r.Timeout, 1).Seconds()
	return max(r.MsPerSecond, strandedMs*fill.Seconds()/timeout/timeout)
}

// price returns the ping that is worth trading for so much less waiting.
func price(wait time.Duration, msPerSecond float64) int64 {
	const dearest = 1 << 24 // far above any ping, and safe to sum
	return int64(min(msPerSecond*wait.Seconds()*float64(datacenter.Millisecond), dearest))
}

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
	r, tier := p.rules, p.tierOf(t, now)
	home := p.homeOf(t, tier)
	if home == nowhere {
		return terms{home: nowhere}, Never
	}
	room := int64(r.MaxPing - t.Pings[home])
	open := terms{home: home, limit: r.MaxPing, allowance: room, open: true}
	if tier == nil {
		return open, Never
	}

	fill := r.fill(tier.rate[home])
	waited := (now - t.Arrived).Truncate(r.step())
	overdue, from, to := scale(fill, overdueAfter), scale(r.Timeout, lastCallFrom), scale(r.Timeout, lastCallTo)
	if waited >= to {
		return open, Never
	}
	allowance := price(max(0, waited-overdue), overduePrice*r.MsPerSecond)
	if waited > from {
		late := float64(waited-from) / float64(to-from)
		allowance = max(allowance, int64(float64(room)*late*late*late))
	}
	allowance = min(allowance, room)
	stake := price(fill, r.urgency(fill))
	limit := t.Pings[home] + datacenter.Ping(min(allowance+int64(maxStakes*float64(stake)), room))

	steady := max(waited, min(overdue, from).Truncate(r.step()))
	if allowance == room { // nothing is left to give before the end of last call
		steady = (to - 1).Truncate(r.step())
	}
	return terms{home, limit, fill, stake, allowance, false}, t.Arrived + steady + r.step()
}

// homeOf returns the best usable datacenter that stands in the tier, or failing
// that the best usable one.
func (p *Pool) homeOf(t *Ticket, tier *tier) datacenter.ID {
	if first := t.nearest; (tier == nil || tier.rate[first] > 0) && p.usable(first) && t.Pings[first] <= p.rules.MaxPing {
		return first
	}
	home, least := nowhere, int(p.rules.MaxPing)+1
	if tier != nil {
		for _, id := range tier.standing {
			if ping := int(t.Pings[id]); ping < least && p.usable(id) {
				home, least = id, ping
			}
		}
	}
	if home == nowhere {
		for id, ping := range t.Pings {
			if int(ping) < least && p.usable(datacenter.ID(id)) {
				home, least = datacenter.ID(id), int(ping)
			}
		}
	}
	return home
}
