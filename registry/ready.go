package registry

import (
	"slices"

	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/internal/sites"
	"github.com/caucus/caucus/registry/api"
)

// An offerOff is why a ready check came to nothing.
type offerOff uint8

const (
	stillOn offerOff = iota
	declined
	unanswered
	noServer
)

var offerOffReasons = [...]string{
	declined:   "the match is off: a player declined it",
	unanswered: "the match is off: a player did not accept it in time",
	noServer:   "the match is off: there was no server for it",
}

func (p *proposal) awaits(t *ticket) bool { return slices.Contains(p.Unready, t.stored.ID()) }

func (p *proposal) awaitsPlayer(t *ticket, player string) bool {
	return p.awaits(t) && !slices.Contains(p.Accepted, player)
}

func (r *Registry) readyCheck(p *proposal, t *ticket, player string) *api.ReadyCheck {
	check := &api.ReadyCheck{
		Match: p.Match.ID, Within: model.Seconds(r.proposalAlarms.At(p) - r.now), Accepted: !p.awaitsPlayer(t, player),
	}
	for _, team := range p.Match.Teams {
		check.Players += len(team)
	}
	check.Ready = check.Players + len(p.Accepted)
	for _, id := range p.Unready {
		check.Ready -= r.ledger.Ticket(id).Size()
	}
	return check
}

// accept takes a player's word for their whole party, unless the queue asks each member.
func (r *Registry) accept(p *proposal, t *ticket, player string) {
	if !p.awaitsPlayer(t, player) {
		return
	}
	record := &Proposed{Match: p.Match, Tickets: p.Tickets, Unready: p.Unready, Accepted: append(slices.Clip(p.Accepted), player)}
	members := t.stored.Stub().Players
	if !p.queue.EachMember || !slices.ContainsFunc(members, func(m string) bool { return !slices.Contains(record.Accepted, m) }) {
		record.Accepted = slices.DeleteFunc(record.Accepted, func(m string) bool { return slices.Contains(members, m) })
		record.Unready = slices.DeleteFunc(slices.Clone(p.Unready), func(id string) bool { return id == t.stored.ID() })
	}
	p.Proposed = record
	r.ledger.Commit(record)
	if len(p.Unready) == 0 {
		r.proceed(p)
	}
}

// decline must precede the cancelling of a ticket that is set aside. It blames the
// player who cancels or, if that is not known, the whole party.
func (r *Registry) decline(t *ticket, player string) {
	p := t.proposal
	for _, other := range p.tickets {
		if p.queue.ReadyCheck > 0 {
			other.offerOff = declined
		}
	}
	for _, member := range t.stored.Stub().Players {
		if len(p.Unready) > 0 && (player == "" || member == player) {
			r.cool(p.queue.Queue, member)
		}
	}
}

// failReadyCheck ends the tickets that did not accept in time, and puts the others back.
func (r *Registry) failReadyCheck(p *proposal) {
	for _, t := range p.tickets {
		t.offerOff = unanswered
	}
	r.dissolve(p, sites.Withdrawn)
	for _, t := range p.tickets {
		if !p.awaits(t) {
			continue
		}
		for _, member := range t.stored.Stub().Players {
			if p.awaitsPlayer(t, member) {
				r.cool(p.queue.Queue, member)
			}
		}
		r.end(t, api.Expired, "the ready check was not accepted in time")
	}
}
