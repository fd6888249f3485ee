package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/events"
	"github.com/caucus/caucus/registry/internal/queues"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// maxAttempts is how many of a ticket's matches the fleets may turn down.
const maxAttempts = 5

// A proposal is a match that waits for its players to accept it, if the queue
// has a ready check, and then for its fleet to confirm it, if that is managed.
// It holds a claim on one of the site's servers. Its tickets are still queued.
type proposal struct {
	*ledger.Proposed // the ledger's, which only a new record may change
	tickets          []*ticket
	queue            *queues.Queue
	site             *sites.Site
	inStream         bool // its allocation has been stored
	alarm.Slot
}

// delivery is for a proposal that its fleet has confirmed. A manager without a name is
// taken to have read it from the stream, and would complain of a copy that asks no confirmation.
func (p *proposal) delivery() delivery {
	if p.inStream || p.Match.Host == "" {
		return delivered
	}
	return sent
}

func (r *Registry) propose(placement queues.Placement, tickets []*ticket) {
	placement.Match.Host = placement.Site.ChooseHost(placement.Match, r.now)
	record := &ledger.Proposed{Match: placement.Match}
	for _, t := range tickets {
		record.Tickets = append(record.Tickets, t.stored.ID())
	}
	if placement.Queue.ReadyCheck > 0 {
		record.Unready = record.Tickets
		for _, t := range tickets {
			record.Offers = append(record.Offers, r.newOffer(t))
		}
	}
	r.ledger.Commit(record)
	p := &proposal{Proposed: record, tickets: tickets, queue: placement.Queue, site: placement.Site}
	if len(record.Unready) > 0 {
		r.logEach(p, api.EventOffered, "")
	}
	r.open(p)
}

// logEach logs the same step for each of a proposal's tickets.
func (r *Registry) logEach(p *proposal, step api.EventType, reason string) {
	for _, t := range p.tickets {
		r.events.Ticket(t.stored, events.Step{Type: step, Match: p.Match, Reason: reason}, r.now)
	}
}

// open sets a stored proposal's tickets aside, and asks whoever must agree next.
func (r *Registry) open(p *proposal) {
	r.proposals[p.Match.ID] = p
	for _, t := range p.tickets {
		r.setAside(t, p)
	}
	r.sites.Claim(p.site, p.Match, r.now)
	if len(p.Unready) == 0 {
		p.queue.Reserve(p.Match, r.now)
		r.proceed(p)
		return
	}
	r.proposalAlarms.Set(p, r.now+p.queue.ReadyCheck)
	for _, t := range p.tickets {
		r.answer(t, everyHold)
	}
}

func (r *Registry) setAside(t *ticket, p *proposal) {
	t.entries.SetAside()
	t.proposal, t.offerOff = p, stillOn
	r.schedule(t)
}

// addTo adds a ticket, seated as in joining, to a match whose server is yet to be confirmed.
func (r *Registry) addTo(p *proposal, joining *model.Match, t *ticket) {
	grown := *p.Match
	grown.Teams = make([][]model.Seat, max(len(grown.Teams), len(joining.Teams))) // it may have begun with fewer
	copy(grown.Teams, p.Match.Teams)
	for i, team := range joining.Teams {
		grown.Teams[i] = slices.Concat(grown.Teams[i], team)
	}
	p.Proposed = &ledger.Proposed{Match: &grown, Tickets: append(slices.Clip(p.Tickets), t.stored.ID()), Unready: p.Unready}
	r.ledger.Commit(p.Proposed)
	p.tickets = append(p.tickets, t)
	r.setAside(t, p)
	p.queue.Reserve(joining, r.now)
}

// rehost moves a match to another host if its own has become unfit during the ready
// check. The match must not have been sent yet.
func (r *Registry) rehost(p *proposal) {
	if p.site.CanHost(p.Match, r.now) {
		return
	}
	moved, record := *p.Match, *p.Proposed
	if moved.Host = p.site.ChooseHost(p.Match, r.now); moved.Host == "" {
		return
	}
	r.sites.Settle(p.site, p.Match, sites.Withdrawn, r.now)
	record.Match, p.Proposed = &moved, &record
	r.ledger.Commit(p.Proposed)
	r.sites.Claim(p.site, p.Match, r.now)
}

// proceed moves on with a match whose players are all ready.
func (r *Registry) proceed(p *proposal) {
	switch {
	case p.site.Drained:
		r.dissolve(p, sites.Withdrawn, p.site.Name+" is drained")
	case p.site.HostDrained(p.Match):
		r.dissolve(p, sites.Withdrawn, fmt.Sprintf("its host in %s is drained", p.site.Name))
	case p.site.Managed:
		a := p.Match.Allocation(p.Match.View())
		a.Players = ledger.Players(summaries(p.tickets), p.queue.Profiles(p.Match), r.now)
		r.allocations = append(r.allocations, r.sites.Ask(p.site, a, r.now))
		r.proposalAlarms.Set(p, p.site.GiveUpAt(p.Match))
	default:
		r.settle(p, sites.Confirmed)
		r.start(p.Match, p.queue, p.site, p.tickets, unsent)
	}
}

// timeOut dissolves a proposal whose time is up, unless its server is still booting.
func (r *Registry) timeOut(p *proposal) {
	if len(p.Unready) > 0 {
		r.failReadyCheck(p)
		return
	}
	switch deadline, within := p.site.Deadline(p.Match); {
	case p.site.GiveUpAt(p.Match) > r.now:
		r.proposalAlarms.Set(p, p.site.GiveUpAt(p.Match))
		p.queue.Reserve(p.Match, r.now) // or its seats would lapse
	case deadline > r.now:
		r.retry(p, sites.Unanswered, fmt.Sprintf("its host in %s fell silent", p.site.Name))
	default:
		r.retry(p, sites.Unanswered, fmt.Sprintf("%s did not confirm within %v", p.site.Name, within))
	}
}

// booting returns how much longer the match's server is likely to boot, and false if none is booting for it.
func (p *proposal) booting(now time.Duration) (time.Duration, bool) {
	if len(p.Unready) > 0 || !p.site.Managed {
		return 0, false
	}
	return p.site.Booting(p.Match, now)
}

// retry dissolves a match that its fleet would not host.
func (r *Registry) retry(p *proposal, how sites.Settlement, why string) {
	r.dissolve(p, how, why)
	for _, t := range p.tickets {
		queued := t.stored.Record()
		queued.Attempts++
		if queued.Attempts < maxAttempts {
			r.ledger.Commit(queued)
		} else {
			r.end(t, api.Failed, fmt.Sprintf("no server after %d attempts; last, %s", maxAttempts, why))
		}
	}
}

// dissolve puts a proposal's tickets back in their places.
func (r *Registry) dissolve(p *proposal, how sites.Settlement, why string) {
	r.ledger.Commit(&ledger.Dissolved{Match: p.Match.ID})
	r.logEach(p, api.EventRequeued, why)
	r.settle(p, how)
	p.callOff(noServer)
	for _, t := range p.tickets {
		t.proposal = nil
		t.entries.Return(p.Match.ID, r.now)
		r.schedule(t)
		if p.queue.ReadyCheck > 0 {
			r.answer(t, func(h *hold) bool { return !p.awaitsPlayer(t, h.player) }) // those who accepted must learn of it
		}
	}
}

// settle forgets a proposal, and ends its claim on a server.
func (r *Registry) settle(p *proposal, how sites.Settlement) {
	delete(r.proposals, p.Match.ID)
	r.proposalAlarms.Clear(p)
	r.sites.Settle(p.site, p.Match, how, r.now)
}
