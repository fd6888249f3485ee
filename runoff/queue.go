package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
)

// queueRunoff decides the next match under the Runoff policy.
//
// The oldest ticket that anchors a proposal plays. If several datacenters
// propose a group for it, the members of those groups vote. Datacenters with no
// such proposal go out first, so one that is nobody's first choice can win.
func (p *Pool) queueRunoff() (m Match, done bool) {
	if !p.round.counting {
		if !p.collectProposals() {
			return Match{}, false
		}
		if len(p.oldestProposals()) == 0 {
			return Match{}, true
		}
		p.startCount()
	}
	for c := &p.count; ; {
		// The anchor is the oldest voter, and every rival is on its ballot.
		if choice := c.Ballots[0].Choice; len(c.Standing) == 1 || c.Votes[choice] >= p.rules.Lineup.Size() && slices.Contains(p.rivals, choice) {
			won := &p.rolls[choice].proposal
			if !p.playable(won, choice) {
				return Match{}, true
			}
			return won.match(p.host(won.voters), c.Record(choice)), true
		}
		if p.overBudget() {
			return Match{}, false
		}
		_, work := c.Eliminate(c.Weakest())
		p.work += work
	}
}

// startCount has the members of the rival proposals vote.
func (p *Pool) startCount() {
	p.tick++
	p.electorate = p.electorate[:0]
	for _, id := range p.rivals {
		group := p.rolls[id].proposal.voters
		for _, v := range group {
			if v.countedAt != p.tick {
				v.countedAt, p.electorate = p.tick, append(p.electorate, v)
			}
		}
		p.work += 4 * len(group)
	}
	slices.SortFunc(p.electorate, byAge)
	p.castBallots(p.electorate, p.rivals)
}

// castBallots begins the round's count.
func (p *Pool) castBallots(voters []*voter, spared []datacenter.ID) {
	p.count.Start(p.datacenters, spared)
	for _, v := range voters {
		p.count.Cast(v.plainBallot())
	}
	p.round.counting = true
}

// playable reports whether a group that the round has found can still play at a
// datacenter. If not, the round is spoiled.
func (p *Pool) playable(g *proposal, id datacenter.ID) bool {
	ok := p.usable(id) && !slices.ContainsFunc(g.voters, func(v *voter) bool { return v.removed })
	p.round.spoiled = p.round.spoiled || !ok
	return ok
}

// oldestProposals returns the datacenters whose proposals have the oldest anchor.
func (p *Pool) oldestProposals() []datacenter.ID {
	var oldest *voter
	p.rivals = p.rivals[:0]
	for _, id := range p.proposed {
		g := &p.rolls[id].proposal
		anchor := g.voters[0]
		if oldest != nil && oldest.queued.before(anchor.queued) || !p.playable(g, id) {
			continue
		}
		if anchor != oldest {
			oldest, p.rivals = anchor, p.rivals[:0]
		}
		p.rivals = append(p.rivals, id)
	}
	return p.rivals
}

// host returns the usable datacenter with the lowest total cost that is within
// MaxPing for the whole group.
func (p *Pool) host(group []*voter) datacenter.ID {
	host := group[0].first
	if p.usable(host) && !slices.ContainsFunc(group, func(v *voter) bool { return v.first != host }) {
		return host
	}
	least := -1
	p.work += p.datacenters * len(group) / 2
next:
	for id := range datacenter.ID(p.datacenters) {
		if !p.usable(id) {
			continue
		}
		total := 0
		for _, v := range group {
			if total += v.size * int(v.costs[id]); v.costs[id] > p.ceiling || least >= 0 && total >= least {
				continue next
			}
		}
		host, least = id, total
	}
	return host
}

func (g *proposal) match(host datacenter.ID, record count.Record) Match {
	slices.SortFunc(g.voters, byAge)
	tickets := make([]*Ticket, len(g.voters))
	for i, v := range g.voters {
		tickets[i] = v.Ticket
	}
	return Match{Datacenter: host, Tickets: tickets, Lineup: g.lineup, Count: record}
}
