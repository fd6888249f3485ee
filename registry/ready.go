package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/events"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/model"
)

// An offerOff is why a ready check came to nothing.
type offerOff uint8

const (
	stillOn offerOff = iota
	declined
	unanswered
	withdrawn
	noServer
)

var offerOffReasons = [...]string{
	declined:   "the match is off: a player declined it",
	unanswered: "the match is off: a player did not accept it in time",
	withdrawn:  "the match is off: a player has left the queue",
	noServer:   "the match is off: there was no server for it",
}

// callOff gives the reason to those who were offered the match, unless they have one.
func (p *proposal) callOff(why offerOff) {
	for _, t := range p.tickets {
		if p.queue.ReadyCheck > 0 {
			t.offerOff = cmp.Or(t.offerOff, why)
		}
	}
}

func (p *proposal) awaits(t *ticket) bool { return slices.Contains(p.Unready, t.stored.ID()) }

func (p *proposal) awaitsPlayer(t *ticket, player string) bool {
	return p.awaits(t) && !slices.Contains(p.Accepted, player)
}

// newOffer names a ticket's next ready check. Nothing of the match goes into that, so
// friends cannot compare theirs, and accept only when they would meet.
func (r *Registry) newOffer(t *ticket) string {
	t.offers++
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s", r.term, t.stored.Arrived(), t.offers, t.stored.ID()))
	return "o" + hex.EncodeToString(sum[:8])
}

// readyCheck, for the same reason, says nothing of the other tickets to a player who has yet to accept.
func (r *Registry) readyCheck(p *proposal, t *ticket, player string) *api.ReadyCheck {
	check := &api.ReadyCheck{
		Match: p.OfferTo(t.stored.ID()), Within: model.Seconds(r.proposalAlarms.At(p) - r.now), Accepted: !p.awaitsPlayer(t, player),
	}
	if !check.Accepted {
		check.Players = p.queue.Rules.Lineup.Size()
		for _, member := range p.Accepted {
			if t.stored.Index(member) >= 0 {
				check.Ready++
			}
		}
		return check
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
	record := new(*p.Proposed)
	record.Accepted = append(slices.Clip(p.Accepted), player)
	members := t.stored.Summary().Players
	if !p.queue.EachMember || !slices.ContainsFunc(members, func(m string) bool { return !slices.Contains(record.Accepted, m) }) {
		record.Accepted = slices.DeleteFunc(record.Accepted, func(m string) bool { return slices.Contains(members, m) })
		record.Unready = slices.DeleteFunc(slices.Clone(p.Unready), func(id string) bool { return id == t.stored.ID() })
	}
	p.Proposed = record
	r.ledger.Commit(record)
	r.events.Ticket(t.stored, events.Step{Type: api.EventAccepted, Match: p.Match, Players: []string{player}}, r.now)
	if len(p.Unready) == 0 {
		r.rehost(p)
		r.proceed(p)
	}
}

// decline must precede the cancelling of a ticket that is set aside. If it is not
// known which of a party cancels, none is blamed.
func (r *Registry) decline(t *ticket, player string) {
	if p := t.proposal; len(p.Unready) > 0 {
		p.callOff(declined)
		r.blame(p, t, "cancelled", func(member string) bool { return member == player || t.stored.Size() == 1 })
	}
}

// blame starts the cooldowns of those on a ticket who called a ready check off, and returns them.
func (r *Registry) blame(p *proposal, t *ticket, how string, guilty func(player string) bool) []string {
	players := slices.DeleteFunc(t.stored.Summary().Players, func(player string) bool { return !guilty(player) })
	for _, player := range players {
		r.startCooldown(p.queue.Queue, player, offence(p.Match.ID, 0))
	}
	if len(players) > 0 {
		r.events.Ticket(t.stored, events.Step{Type: api.EventDeclined, Match: p.Match, Players: players, Reason: how}, r.now)
	}
	return players
}

// failReadyCheck ends the tickets that did not accept in time, and puts the others back.
func (r *Registry) failReadyCheck(p *proposal) {
	p.callOff(unanswered)
	late := map[*ticket][]string{}
	for _, t := range p.tickets {
		late[t] = r.blame(p, t, "no answer in time", func(member string) bool { return p.awaitsPlayer(t, member) })
	}
	r.dissolve(p, sites.Withdrawn, "a player did not accept in time")
	for _, t := range p.tickets {
		switch {
		case len(late[t]) == t.stored.Size():
			r.end(t, api.Expired, "the ready check was not accepted in time")
		case len(late[t]) > 0:
			r.end(t, api.Expired, "the ready check was not accepted in time by "+model.Listed(late[t]))
		}
	}
}
