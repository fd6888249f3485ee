package registry

import (
	"fmt"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// maxChoices bounds an explained ballot, however many datacenters there are.
const maxChoices = 32

var causeCodes = map[runoff.Cause]string{
	runoff.NoDatacenter: "no_datacenter",
	runoff.TooFew:       "too_few",
	runoff.Scattered:    "scattered",
	runoff.Rule:         "rule",
	runoff.Outvoted:     "outvoted",
	runoff.NotWorthIt:   "not_worth_it",
	runoff.Backlog:      "backlog",
}

// Explain returns this shard's record of what is waiting or has lately ended.
// It changes no decision. Players choose their own ids, so one may name both a
// ticket and a match.
func (r *Registry) Explain(inquiry api.Inquiry, now time.Duration) []api.Explanation {
	r.tick(now)
	var found []api.Explanation
	if t := r.waitingTicket(inquiry); t != nil {
		found = append(found, r.explainWaiting(t))
	} else if e, stub := r.endedTicket(inquiry.ID); e != nil {
		x := r.explainOutcome(e)
		x.Ticket = &api.TicketRecord{
			ID: stub.ID, Players: stub.Players, State: e.State,
			Waited: seconds(e.At - stub.Arrived), Ago: seconds(r.now - e.At), Reason: e.Reason,
		}
		found = append(found, x)
	}
	if p := r.ledger.proposals[inquiry.ID]; p != nil {
		found = append(found, r.explainProposal(p))
	} else if e := r.ledger.outcomes.lookUp(ofMatch, inquiry.ID).unpack(); e != nil {
		found = append(found, r.explainOutcome(e))
	}
	return found
}

func (r *Registry) waitingTicket(inquiry api.Inquiry) *ticket {
	if q := r.queue(inquiry.Queue); q != nil {
		var oldest *ticket
		for _, p := range q.sortedPools() {
			if t := p.Oldest(); t != nil && (oldest == nil || t.Arrived < oldest.Arrived) {
				oldest = r.ledger.tickets[t.ID]
			}
		}
		return oldest
	}
	if t := r.ledger.players[inquiry.ID]; t != nil {
		return t
	}
	return r.ledger.tickets[inquiry.ID]
}

func (r *Registry) endedTicket(id string) (*Ended, Stub) {
	if e, stub := r.ledger.outcomes.find("", id); e != nil {
		return e, stub
	}
	return r.ledger.outcomes.find(id, "")
}

func (r *Registry) explainWaiting(t *ticket) api.Explanation {
	record := &api.TicketRecord{
		ID: t.ID, Players: t.stub().Players, State: api.Queued, Waited: seconds(r.now - t.Arrived), Attempts: int(t.attempts),
	}
	key := t.pool.Value()
	x := api.Explanation{Queue: key.Queue, Version: key.Version}
	if t.proposal != nil {
		x = r.explainProposal(t.proposal)
		record.Blocker = x.Match.Blocker
	} else {
		record.Vote, record.Blocker = r.explainVote(t)
	}
	x.Ticket = record
	return x
}

func (r *Registry) explainVote(t *ticket) (*api.Vote, *api.Blocker) {
	p := r.poolOf(t)
	seen := p.Explain(&t.Ticket, r.now)
	timeout, _ := r.deadlines(t)
	vote := &api.Vote{
		EstimatedWait: seconds(p.Estimate(&t.Ticket, r.now)), ExpiresIn: seconds(timeout - r.now),
		MaxPing: p.queue.Rules.MaxPing.Milliseconds(), Farther: max(0, len(seen.Ballot)-maxChoices),
	}
	for _, c := range seen.Ballot[:len(seen.Ballot)-vote.Farther] {
		s := r.sites[c.Datacenter]
		choice := api.Choice{Datacenter: s.Name, Ping: c.Ping.Milliseconds(), Standing: c.Standing, Accepted: c.Accepted, Voters: c.Seats}
		if !c.Usable {
			choice.Unusable = s.whyUnusable(p.key.Version, r.now)
		}
		vote.Ballot = append(vote.Ballot, choice)
	}
	if seen.Blocker.Cause != runoff.NoDatacenter {
		vote.Home, vote.Fill, vote.Limit = r.sites[seen.Home].Name, seconds(seen.Fill), seen.Limit.Milliseconds()
		vote.Count = explainCount(seen.Count, r.config.Directory)
	}
	return vote, &api.Blocker{Cause: causeCodes[seen.Blocker.Cause], Text: seen.Blocker.String()}
}

func (s *site) whyUnusable(version string, now time.Duration) string {
	switch health := s.health(now); {
	case health == api.Drained || health == api.Silent:
		return string(health)
	case s.Managed && !s.managed.Runs(version):
		return "its fleet does not run this version"
	}
	return string(api.Full)
}

func (r *Registry) explainProposal(p *proposal) api.Explanation {
	stubs := make([]Stub, len(p.tickets))
	for i, t := range p.tickets {
		stubs[i] = t.stub()
	}
	x := p.Match.explain(stubs, r.now)
	left := max(p.alarm.at-r.now, 0).Round(100 * time.Millisecond)
	if len(p.Unready) > 0 {
		text := fmt.Sprintf("%d of %d tickets have yet to accept the match, with %v left", len(p.Unready), len(p.tickets), left)
		x.Match.Blocker = &api.Blocker{Cause: "ready_check", Text: text}
	} else {
		text := fmt.Sprintf("the fleet in %s has yet to confirm a server, with %v left", p.site.Name, left)
		x.Match.Blocker = &api.Blocker{Cause: "confirmation", Text: text}
	}
	return x
}

func (r *Registry) explainOutcome(e *Ended) api.Explanation {
	if e.Match == nil {
		return api.Explanation{Queue: e.Queue}
	}
	x := e.Match.explain(e.Tickets, e.At)
	x.Match.Ago = seconds(r.now - e.At)
	return x
}

// explain takes the match's tickets, and when their wait ended.
func (m *Match) explain(tickets []Stub, until time.Duration) api.Explanation {
	waited := map[string]float64{}
	for _, stub := range tickets {
		for _, player := range stub.Players {
			waited[player] = seconds(until - stub.Arrived)
		}
	}
	record := &api.MatchRecord{ID: m.ID, Datacenter: m.Datacenter, Joined: m.Running, Teams: make([][]api.Share, len(m.Teams))}
	for i, team := range m.Teams {
		for _, s := range team {
			record.Teams[i] = append(record.Teams[i], api.Share{
				Player: s.Player, Role: s.Role, Ping: s.Ping.Milliseconds(), Best: s.Best.Milliseconds(), Waited: waited[s.Player],
			})
		}
	}
	if m.numbered != nil {
		record.Count = explainCount(m.count, m.numbered)
	}
	return api.Explanation{Queue: m.Pool.Queue, Version: m.Pool.Version, Match: record}
}

// explainCount needs the directory of the count's own time, which a reload may have replaced.
func explainCount(c runoff.Count, numbered *datacenter.Directory) *api.Count {
	count := &api.Count{Winner: numbered.Name(c.Winner), Votes: c.Votes, Skipped: c.Skipped}
	for _, r := range c.Rounds {
		round := api.Round{Eliminated: numbered.Name(r.Eliminated), Votes: r.Votes}
		for _, t := range r.Transfers {
			round.Transfers = append(round.Transfers, api.VoteTransfer{To: numbered.Name(t.To), Votes: t.Votes})
		}
		count.Rounds = append(count.Rounds, round)
	}
	return count
}
