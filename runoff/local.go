package runoff

import (
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// A region with plenty of players just plays at home. Where matches fill in a moment, a ticket
// has nothing to gain elsewhere, and to work out its limit would cost more than to match
// it. So it is at first a local: it votes only for its home. Only those who are left over vote in full.
//
// In full, with λ for ms_per_second: a new voter is a local for a second, or for 1 ms / λ or one step of its wait if
// either is less, in two cases:
//
//   - The fill at its cheapest datacenter, counting all who come there, is under a tenth of that time. For a 6v6 that
//     takes 55 players a second at that datacenter.
//   - Over 256 tickets of its pool are yet to vote.
//
// A local's ballot ends at its cheapest usable datacenter, it has no stake and no allowance, and its ranges are those
// of a newcomer. Under wishes it keeps its home, stake and allowance, and its ballot ends at that home. The classic
// policy has no locals.

const (
	// A ticket is a local for so long, unless that wait is worth more than localMs.
	longestLocal, localMs = time.Second, 1.0
	// A home is busy if its fill is under this part of that time. Its roll takes
	// locals in batches, none of which waits longer than the same part.
	busyPart = 0.1
)

// localFor returns how long a ticket may be a local.
func (r *Rules) localFor() time.Duration {
	return min(r.step(), scale(longestLocal, min(1, localMs/r.MsPerSecond)))
}

// hasBusyHome reports whether matches fill in a moment at a ticket's nearest datacenter.
func (p *Pool) hasBusyHome(t *Ticket) bool {
	f := p.forecast
	return p.rules.Policy == Runoff && len(f.Tiers) > 0 && p.usable[t.nearest] &&
		f.Fill(f.Tiers[0].Rate[t.nearest]) < scale(p.rules.localFor(), busyPart)
}

// hasBacklog reports whether so many are yet to vote that they would fill any home.
func (p *Pool) hasBacklog() bool { return p.tickets-p.voters > leastBatch }

func (v *voter) isLocal(now time.Duration) bool { return now < v.localUntil }

// termsFor is termsOf for a voter, who may begin as a local.
func (p *Pool) termsFor(v *voter) (terms, time.Duration) {
	if isNew := v.since == p.now && v.home == nowhere; isNew && (p.rules.Policy == Runoff && p.hasBacklog() || p.hasBusyHome(v.Ticket)) {
		v.localUntil = p.now + p.rules.localFor()
	}
	if !v.isLocal(p.now) {
		return p.termsOf(v.Ticket, p.now)
	}
	local, due := noTerms, v.localUntil
	if p.wishes { // what company it waits for is still to be weighed
		local, due = p.termsOf(v.Ticket, p.now)
	} else if local.home = p.homeOf(v.Ticket, nil); local.home != nowhere {
		local.expected = cost(v.costs[local.home])
	}
	if local.home != nowhere {
		local.limit = v.costs[local.home]
	}
	return local, min(due, v.localUntil)
}

// windowFor returns whom a voter accepts. A local has plenty to choose from, so its wait widens nothing yet.
func (p *Pool) windowFor(v *voter) rules.Window {
	at := p.now
	if v.isLocal(at) {
		at = min(at, v.Arrived)
	}
	return p.rules.Lineup.Window(at, &v.Party, &p.ladder)
}
