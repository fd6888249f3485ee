package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// queueRunoff decides the next match under the Runoff policy.
//
// The oldest ticket that anchors a proposal plays. If several datacenters
// propose a group for it, the members of those groups vote. Datacenters with no
// such proposal go out first, so one that is nobody's first choice can win.
func (p *Pool) queueRunoff() (Match, bool) {
	if !p.collectProposals() || len(p.proposed) == 0 {
		return Match{}, false
	}
	rivals := p.oldestProposals()
	voters := p.electorate[:0]
	for _, id := range rivals {
		voters = append(voters, p.rolls[id].proposal.voters...)
	}
	slices.SortFunc(voters, byAge)
	p.electorate = slices.Compact(voters)

	c := &p.count
	c.start(p.electorate, rivals, p.datacenters)
	for {
		// The anchor is the oldest voter, and every rival is on its ballot.
		choice := c.choices[0]
		if len(c.standing) == 1 || c.votes[choice] >= p.rules.Lineup.Size() && slices.Contains(rivals, choice) {
			won := &p.rolls[choice].proposal
			return won.match(p.host(won.voters), c.record(choice)), true
		}
		out := c.weakest(rivals)
		if out == nowhere {
			out = c.weakest(nil)
		}
		c.eliminate(out)
	}
}

// oldestProposals returns the datacenters whose proposals have the oldest anchor.
func (p *Pool) oldestProposals() []datacenter.ID {
	var oldest *voter
	for _, id := range p.proposed {
		anchor := p.rolls[id].proposal.voters[0]
		if oldest == nil || anchor.before(oldest.Ticket) {
			oldest, p.rivals = anchor, p.rivals[:0]
		}
		if anchor == oldest {
			p.rivals = append(p.rivals, id)
		}
	}
	return p.rivals
}

// host returns the usable datacenter with the lowest total ping that is within
// MaxPing for the whole group.
func (p *Pool) host(group []*voter) datacenter.ID {
	host := group[0].first
	if !slices.ContainsFunc(group, func(v *voter) bool { return v.first != host }) {
		return host
	}
	least := -1
next:
	for id := range datacenter.ID(p.datacenters) {
		if !p.usable(id) {
			continue
		}
		total := 0
		for _, v := range group {
			if total += v.size * int(v.Pings[id]); v.Pings[id] > p.rules.MaxPing || least >= 0 && total >= least {
				continue next
			}
		}
		host, least = id, total
	}
	return host
}

func (g *proposal) match(host datacenter.ID, count Count) Match {
	slices.SortFunc(g.voters, byAge)
	tickets := make([]*Ticket, len(g.voters))
	for i, v := range g.voters {
		tickets[i] = v.Ticket
	}
	return Match{host, tickets, g.lineup, count}
}
