package zones

import (
	"slices"
	"strings"
)

// A party is in the zone of the member whose id sorts first, wherever the
// others stray. That keeps its members in one group, and groups move whole.
type party struct {
	id      string
	members []*roamer // in order of id
	due     bool      // a reunion is scheduled
}

func (r *roamer) leads() bool { return r.party == nil || r == r.party.members[0] }

func (r *roamer) company() []*roamer {
	if r.party == nil {
		return []*roamer{r}
	}
	return r.party.members
}

func (w *World) joinParty(r *roamer) {
	if r.party = w.parties[r.Party]; r.party == nil {
		r.party = &party{id: r.Party}
		w.parties[r.Party] = r.party
	} else if g := r.party.members[0].group; g != nil {
		w.enter(r, g.zone.Zone)
	}
	at, _ := slices.BinarySearchFunc(r.party.members, r.ID, func(m *roamer, id string) int { return strings.Compare(m.ID, id) })
	r.party.members = slices.Insert(r.party.members, at, r)
	w.reuniteLater(r.party)
}

func (w *World) leaveParty(r *roamer) {
	if r.party.members = without(r.party.members, r); len(r.party.members) == 0 {
		delete(w.parties, r.party.id)
	}
}

// reuniteLater does nothing for a party that is on one server.
func (w *World) reuniteLater(p *party) {
	if !p.due && slices.ContainsFunc(p.members, func(r *roamer) bool { return r.host != p.members[0].host }) {
		p.due = true
		w.reunions.push(p, w.now+w.config.Settle)
	}
}

// reunite sends some of a party to the others, whose zone may be too crowded for
// their whole groups ever to meet. Only if no server has room is anyone else moved.
func (w *World) reunite(p *party) {
	const tried = 4 // of its parts, at either end
	p.due = false
	w.reuniteLater(p)
	parts := p.parts()
	for _, evict := range []bool{false, true} {
		for _, from := range slices.Backward(parts[max(0, len(parts)-tried):]) {
			for _, to := range parts[:min(tried, len(parts))] {
				plan := &plan{World: w, steps: []step{{from, to.host, to.members[0].group}}}
				allowed := from != to && w.idle(from.host) && plan.takes(to.host, from)
				if allowed && (plan.free(to.host) >= 0 || evict && plan.evict(to.host, from.host)) && plan.moves() <= moveLimit {
					w.begin(plan)
					return
				}
			}
		}
	}
}

// parts returns the members whose zone is known, as a group for each server, largest first.
func (p *party) parts() (parts []*group) {
	for _, r := range p.members {
		if i := slices.IndexFunc(parts, func(g *group) bool { return g.host == r.host }); i >= 0 {
			parts[i].members = append(parts[i].members, r)
		} else if r.group != nil {
			parts = append(parts, &group{zone: r.group.zone, host: r.host, members: []*roamer{r}, ofParty: true})
		}
	}
	slices.SortStableFunc(parts, func(a, b *group) int { return len(b.members) - len(a.members) })
	return parts
}
