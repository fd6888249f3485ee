package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// classicRunoff decides the next match as the published algorithm does.
//
// That algorithm eliminates datacenters until the oldest ticket's choice fills a
// match, and failing that starts afresh with the next oldest. The eliminations
// are the same for every anchor, so one count serves them all: the match is that
// of the oldest ticket whose choice ever fills, in the first round that it does.
func (p *Pool) classicRunoff() (Match, bool) {
	crowded := func(id datacenter.ID) bool { return p.rolls[id].seats >= p.rules.fewest() }
	if !p.recheck {
		return Match{}, false
	}
	p.recheck = false
	if !slices.ContainsFunc(p.byAge, func(v *voter) bool { return crowded(v.first) }) {
		return Match{}, false
	}

	var best proposal
	var record Count
	c, start := &p.count, p.work
	// try looks among a datacenter's current voters for an older anchor than the best.
	try := func(id datacenter.ID) {
		if c.votes[id] < p.rules.fewest() {
			return
		}
		pile, younger := p.votersFor(id), c.votes[id]
		for i, anchor := range pile {
			if len(best.voters) > 0 && !anchor.before(best.voters[0].Ticket) {
				return
			}
			if younger -= anchor.size; younger+anchor.size < p.rules.fewest() {
				return
			}
			if p.mayTry(anchor, younger, p.work-start) && p.build(pile[i:]) {
				p.propose(&best)
				record = c.record(id)
			}
		}
	}
	decided := func() bool { return len(best.voters) > 0 && best.voters[0] == p.byAge[0] }

	c.start(p.byAge, nil, p.datacenters)
	for _, id := range c.standing {
		if !decided() {
			try(id)
		}
	}
	for len(c.standing) > 0 && !decided() {
		for _, moved := range slices.Clone(c.eliminate(c.weakest(nil))) {
			try(moved.To)
		}
	}
	if len(best.voters) == 0 {
		return Match{}, false
	}
	return best.match(record.Winner, record), true
}

// votersFor returns the voters whose current choice is a datacenter, oldest first.
func (p *Pool) votersFor(id datacenter.ID) []*voter {
	p.field = p.field[:0]
	for i, choice := range p.count.choices {
		if choice == id {
			p.field = append(p.field, p.count.voters[i])
		}
	}
	return p.field
}
