package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// maxAttempts is how many of a ticket's matches the fleets may turn down.
const maxAttempts = 5

// A proposal is a match that waits for its players to accept it, if the queue
// has a ready check, and then for its fleet to confirm it, if that is managed.
// Its tickets are out of their pool, but still queued.
type proposal struct {
	Proposed

	// The rest is the leader's own, and is not journaled.
	alarm   alarm
	tickets []*ticket
	pool    *pool
	site    *site
	claimed bool // it holds one of the site's servers
}

func (p *proposal) clock() *alarm { return &p.alarm }

func (p *proposal) awaits(t *ticket) bool { return slices.Contains(p.Unready, t.ID) }

func (r *Registry) propose(from *pool, m *Match, tickets []*ticket) {
	p := &proposal{Proposed: Proposed{Match: m}}
	for _, t := range tickets {
		p.Tickets = append(p.Tickets, t.ID)
	}
	if from.queue.ReadyCheck > 0 {
		p.Unready = p.Tickets
	}
	r.ledger.proposals[m.ID] = p
	r.note(new(p.Proposed))
	r.setAside(p, tickets)
}

// resume takes up a proposal from the ledger, whose tickets have been put in
// their pool. Its deadline starts again.
func (r *Registry) resume(p *proposal) {
	var tickets []*ticket
	for _, id := range p.Tickets {
		if t := r.ledger.tickets[id]; t != nil {
			tickets = append(tickets, t)
		}
	}
	// A fleet that was asked to confirm must not find the match started without it.
	if s := r.site(p.Match.Datacenter); len(tickets) < len(p.Tickets) || s == nil || !s.Managed && len(p.Unready) == 0 {
		if p.claimed {
			p.site.managed.Unclaim(p.Match.Pool.Version)
		}
		r.commit(&Dissolved{p.Match.ID})
		return
	}
	for _, t := range tickets {
		r.poolOf(t).Remove(&t.Ticket)
	}
	if r.poolOf(tickets[0]).queue.ReadyCheck == 0 {
		p.Unready = nil
	}
	p.alarm = alarm{}
	r.setAside(p, tickets)
}

func (r *Registry) setAside(p *proposal, tickets []*ticket) {
	p.tickets, p.pool, p.site = tickets, r.poolOf(tickets[0]), r.site(p.Match.Datacenter)
	p.pool.proposals++
	if p.site.Managed && !p.claimed {
		p.site.managed.Claim(p.pool.key.Version)
		r.refresh(p.site, p.pool.key.Version)
	}
	p.claimed = p.site.Managed
	for _, t := range tickets {
		t.proposal = p
		r.rewind(t)
	}
	if len(p.Unready) == 0 {
		r.reserve(p.Match)
		r.proceed(p)
		return
	}
	r.proposalAlarms.set(p, r.now+p.pool.queue.ReadyCheck)
	for _, t := range tickets {
		r.answer(t, everyHold)
	}
}

func (r *Registry) accept(p *proposal, t *ticket) {
	if !p.awaits(t) {
		return
	}
	p.Unready = slices.DeleteFunc(slices.Clone(p.Unready), func(id string) bool { return id == t.ID })
	r.note(new(p.Proposed))
	if len(p.Unready) == 0 {
		r.proceed(p)
	}
}

// proceed moves on with a match whose players are all ready.
func (r *Registry) proceed(p *proposal) {
	switch s := p.site; {
	case s.drained:
		r.withdraw(p)
	case s.Managed:
		a := p.Match.allocation()
		a.Confirm, a.ConfirmWithin = api.Confirmations(s.Name).For(r.shard), s.ConfirmWithin.Seconds()
		r.effects.Allocations = append(r.effects.Allocations, a)
		r.proposalAlarms.set(p, r.now+s.ConfirmWithin)
	default:
		r.retire(p)
		r.start(p.Match, p.tickets, true)
	}
}

// Confirm takes a fleet manager's answer to an allocation. It may be repeated.
func (r *Registry) Confirm(datacenter string, c api.Confirmation, now time.Duration) api.Verdict {
	r.tick(now)
	s := r.site(datacenter)
	if p := r.ledger.proposals[c.Match]; p != nil && p.site == s && len(p.Unready) == 0 {
		version := p.pool.key.Version
		if c.Refused != "" {
			s.managed.Refused(r.now, version)
			r.retry(p, fmt.Sprintf("%s refused: %s", s.Name, c.Refused))
		} else {
			s.managed.Confirmed(version)
			m := *p.Match
			m.Address, m.Server, m.Secret = c.Address, c.Server, c.Secret
			r.retire(p)
			r.start(&m, p.tickets, false)
		}
	}
	e := r.ledger.outcomes.lookUp(ofMatch, c.Match)
	if e == nil && s != nil {
		return api.Verdict{Match: c.Match, Keep: r.needs(s, c.Match)}
	}
	started := e != nil && r.site(e.Match.Datacenter) == s
	// A refusal that follows the confirmation must not free a server in use.
	return api.Verdict{Match: c.Match, Keep: started && (c.Refused != "" || c.Address == e.Match.Address && c.Server == e.Match.Server)}
}

// giveUp dissolves a proposal whose time is up.
func (r *Registry) giveUp(p *proposal) {
	if len(p.Unready) == 0 {
		p.site.managed.Unanswered(r.now, p.pool.key.Version)
		r.retry(p, fmt.Sprintf("%s did not confirm within %v", p.site.Name, p.site.ConfirmWithin))
		return
	}
	r.withdraw(p)
	for _, t := range p.tickets {
		if p.awaits(t) {
			r.end(t, api.Expired, "the ready check was not accepted in time")
		}
	}
}

// retry dissolves a match that its fleet would not host.
func (r *Registry) retry(p *proposal, why string) {
	r.dissolve(p)
	for _, t := range p.tickets {
		if t.attempts++; t.attempts < maxAttempts {
			r.note(t.record())
		} else {
			r.end(t, api.Failed, fmt.Sprintf("no server after %d attempts; last, %s", maxAttempts, why))
		}
	}
}

// withdraw dissolves a match through no fault of its fleet.
func (r *Registry) withdraw(p *proposal) {
	if p.claimed {
		p.site.managed.Unclaim(p.pool.key.Version)
	}
	r.dissolve(p)
}

func (r *Registry) dissolve(p *proposal) {
	r.commit(&Dissolved{p.Match.ID})
	r.retire(p)
	for _, t := range p.tickets {
		p.pool.queue.running.release(p.Match.ID, t)
		r.requeue(t)
		// Those who accepted must learn that the offer is off.
		if p.pool.queue.ReadyCheck > 0 && !p.awaits(t) {
			r.answer(t, everyHold)
		}
	}
}

func (r *Registry) retire(p *proposal) {
	r.proposalAlarms.clear(p)
	p.pool.proposals--
	r.wind(p.pool)
	if p.site.Managed {
		r.review(p.site)
	}
}
