package runoff

import (
	"container/heap"
	"math"

	"github.com/caucus/caucus/runoff/lineup"
)

// A section is the lanes of one circle and one wide band of skill. All that a
// ticket could ever play with is in its own section or the two beside it. Until
// those hold enough seats for a match, and takers for each role, it does not
// vote. So those who have no hope cost no timers and no searches.
type section struct {
	key    sectionKey
	lanes  []*lane
	seats  int
	takers []int // seats, by role; nil unless every role must be taken willingly
	place  int32 // in the backlog's open sections, plus one; zero if not there
	full   bool  // it has had the company it needs
}

type sectionKey struct {
	circle uint64
	band   int64
}

// circleOf hashes a party's attribute values. A party that is closed to
// cross-play meets only its own circle.
func circleOf(r *lineup.Rules, party *lineup.Party) (circle uint64, closed bool) {
	closed = true
	for i := range r.Attributes {
		var leader string
		for n, player := range party.Players {
			var a lineup.Attribute
			if player.Traits != nil && len(player.Traits.Attributes) > 0 {
				a = player.Traits.Attributes[i]
			}
			if n == 0 {
				leader = a.Value
			}
			closed = closed && !a.CrossPlay
		}
		for _, c := range []byte(leader) {
			circle = mix(circle, uint64(c))
		}
		circle = mix(circle, 1<<8)
	}
	return circle, closed
}

// band numbers the stretch of the ladder, width wide, in which skill lies.
func band(skill, width float64) int64 {
	const far = 1 << 60
	return int64(max(-far, min(far, math.Floor(skill/max(width, 1e-6)))))
}

// laneFor returns the lane in which t belongs, which may be new.
func (p *Pool) laneFor(t *Ticket) *lane {
	r, b := &p.rules.Lineup, &p.backlog
	circle, closed := circleOf(r, &t.Party)
	where := sectionKey{circle: circle}
	key := mix(circle, uint64(t.nearest)<<32|uint64(t.seats()))
	if s := r.Skill; s != nil {
		where.band = band(t.Skill(), 2*max(s.Range, s.MaxRange))
		key = mix(mix(key, uint64(where.band)), uint64(band(t.Skill(), s.Range)))
	}
	for _, player := range t.Players {
		if player.Traits != nil {
			key = mixTraits(key, player.Traits)
		}
	}

	l := b.lanes[key]
	if l == nil {
		l = &lane{key: key, section: b.section(where)}
		l.place = int32(len(l.section.lanes))
		l.section.lanes = append(l.section.lanes, l)
		b.lanes[key] = l
		// Under the published algorithm, even a ticket with no company sways the count.
		sways := p.rules.Policy == Classic && p.rules.divides() && p.tickets < 1000
		if l.section.full || !closed || sways {
			b.openLane(l)
		}
	}
	return l
}

// mixTraits hashes what makes a player fit one seat and not another.
func mixTraits(key uint64, traits *lineup.Traits) uint64 {
	var roles, crossPlay uint64
	for _, role := range traits.Roles {
		roles |= 1 << role
	}
	for i, a := range traits.Attributes {
		if a.CrossPlay {
			crossPlay |= 1 << i
		}
	}
	return mix(mix(mix(key, roles), crossPlay), uint64(traits.League))
}

func (b *backlog) section(key sectionKey) *section {
	if b.sections == nil {
		b.lanes, b.sections = map[uint64]*lane{}, map[sectionKey]*section{}
	}
	s := b.sections[key]
	if s == nil {
		s = &section{key: key}
		b.sections[key] = s
	}
	return s
}

// tally counts a ticket into its section, or with negative seats out of it.
func (p *Pool) tally(s *section, t *Ticket, seats int) {
	s.seats += seats
	r := &p.rules.Lineup
	if r.Roles == nil || r.Roles.FillAfter > 0 || r.MinPlayers > 0 {
		return
	}
	if s.takers == nil {
		s.takers = make([]int, len(r.Roles.Roles))
	}
	for role, roles := 0, p.rolesOf(&t.Party); role < len(s.takers); role++ {
		if roles&(1<<role) != 0 {
			s.takers[role] += seats
		}
	}
}

// openAround opens the sections to which s has brought the company they need.
func (p *Pool) openAround(s *section) {
	if p.rules.Lineup.Skill == nil && s.full {
		return
	}
	for _, s := range p.backlog.around(s) {
		if s != nil && !s.full && p.lacks(s) == lineup.None {
			s.full = true
			for _, l := range s.lanes {
				p.backlog.openLane(l)
			}
		}
	}
}

// around returns a section between the two beside it, which may be nil.
func (b *backlog) around(s *section) [3]*section {
	below, above := sectionKey{s.key.circle, s.key.band - 1}, sectionKey{s.key.circle, s.key.band + 1}
	return [3]*section{b.sections[below], s, b.sections[above]}
}

// lacks returns the rule that leaves a section's tickets too little company, if any does.
func (p *Pool) lacks(s *section) lineup.Blocker {
	r := &p.rules.Lineup
	var seats int
	var takers [lineup.MaxRoles]int
	for _, near := range p.backlog.around(s) {
		if near == nil {
			continue
		}
		seats += near.seats
		for role, n := range near.takers {
			takers[role] += n
		}
	}
	switch {
	case seats < p.rules.fewest() && r.Skill != nil:
		return lineup.SkillRange
	case seats < p.rules.fewest():
		return lineup.Attributes
	}
	for role := range s.takers {
		if takers[role] < r.Teams*r.Roles.Roles[role].Seats {
			return lineup.Roles
		}
	}
	return lineup.None
}

func (b *backlog) openLane(l *lane) {
	l.open = true
	b.call(l)
	if s := l.section; s.place == 0 {
		b.open = append(b.open, s)
		s.place = int32(len(b.open))
	}
}

// close forgets an empty lane, and its section if that is empty too.
func (b *backlog) close(l *lane) {
	s := l.section
	delete(b.lanes, l.key)
	heap.Remove(&b.byHead, int(l.rank))
	s.lanes[len(s.lanes)-1].place = l.place
	s.lanes = unplace(s.lanes, l.place)
	if len(s.lanes) > 0 {
		return
	}
	delete(b.sections, s.key)
	if place := s.place; place > 0 {
		b.open[len(b.open)-1].place = place
		b.open = unplace(b.open, place-1)
	}
}

// unplace overwrites one element with the last, and drops the last.
func unplace[T any](s []*T, i int32) []*T {
	last := len(s) - 1
	s[i] = s[last]
	s[last] = nil
	return s[:last]
}
