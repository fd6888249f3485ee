package lineup

import (
	"cmp"
	"math/bits"
	"slices"
)

// A shape is the teams of one match, before any player is chosen for them.
type shape struct {
	players int
	teams   []teamShape
	// blanks is the room that players do not take. If there is any, a team may
	// have fewer players than it has room for.
	blanks int
	// So that no side lacks a role that another has, some roles are on every team
	// that can have them, and some on none.
	everywhere, nowhere roleSet
}

type teamShape struct {
	room  int // for players
	seats int // once the game is under way: more than room if bots or newcomers will come
}

// setEven shares players among so many teams, of which the first are the larger.
func (s *shape) setEven(r *Rules, players, teams int) {
	*s = shape{players: players, teams: s.teams[:0]}
	for n := range teams {
		t := teamShape{room: (players + teams - 1 - n) / teams}
		t.seats = t.room
		if r.fillsLater() {
			t.seats = r.TeamSize
		}
		s.teams = append(s.teams, t)
	}
}

// setLoose lets players sit anywhere on so many teams of full size.
func (s *shape) setLoose(r *Rules, players, teams int) {
	*s = shape{players: players, teams: s.teams[:0], blanks: -players}
	for n := range teams {
		size := r.SizeOf(n)
		s.teams, s.blanks = append(s.teams, teamShape{size, size}), s.blanks+size
	}
}

// quota returns how many of a team may have a role.
func (s *shape) quota(r *RoleRule, team, role int) Quota {
	q := r.Quota(team, role)
	switch {
	case s.nowhere.has(role):
		q.Most = 0
	case s.everywhere.has(role) && q.Most > 0:
		q.Least = max(q.Least, 1)
	}
	return q
}

// fit reports whether some team has fewer seats than its roles require, and whether
// some team has more than they allow.
func (s *shape) fit(r *RoleRule) (tooSmall, tooLarge bool) {
	for n, t := range s.teams {
		least, most := 0, 0
		for role := range r.Roles {
			q := s.quota(r, n, role)
			least, most = least+q.Least, most+q.Most
		}
		tooSmall, tooLarge = tooSmall || t.seats < least, tooLarge || t.seats > most
	}
	return tooSmall, tooLarge
}

// maxVariants bounds the ways of sizing the teams, and the sets of roles, that are
// tried for one number of players.
const maxVariants = 256

// A shapeList goes through the shapes that the rules allow: the most players first,
// then the fewest teams, then the most roles.
type shapeList struct {
	rules   *Rules
	players int
	takers  roleSet // the roles that at least two candidates take

	layouts int    // ways of sizing the teams tried for these players
	roundUp uint64 // in the last of those, as bits by place in shares
	shares  []share

	optional roleSet // the roles that this layout may do without
	roleSets int     // how many more sets of them may be tried
}

// A share is what is left of a team's part of a short match, after rounding down.
type share struct{ team, remainder int }

func (l *shapeList) start(players int) { l.players, l.layouts, l.roleSets = players, 0, 0 }

// next takes one step down the list, and leaves any shape that it comes to in s. It
// returns None if that shape is worth a search. The list has ended once l.players is
// too few.
func (l *shapeList) next(s *shape) Blocker {
	switch {
	case l.roleSets > 0 && s.everywhere&l.optional != 0:
		l.roleSets--
		l.keepRoles(s, (s.everywhere&l.optional-1)&l.optional)
	case l.nextLayout(s):
		l.layouts, l.roleSets = l.layouts+1, 0
		unequal := func(t teamShape) bool { return t.seats != s.teams[0].seats }
		if l.rules.EqualTeams && slices.ContainsFunc(s.teams, unequal) {
			return TooFew
		}
		if l.rules.Roles == nil || !l.rules.Roles.AlikeWhenFull && !l.hasShortTeam(s) {
			return None
		}
		l.startRoles(s)
	default:
		l.start(l.players - 1)
		return TooFew
	}
	return l.fitRoles(s)
}

func (l *shapeList) hasShortTeam(s *shape) bool {
	for n, t := range s.teams {
		if t.seats < l.rules.SizeOf(n) {
			return true
		}
	}
	return false
}

// nextLayout sizes the teams in the next way, and reports whether there was one.
func (l *shapeList) nextLayout(s *shape) bool {
	r := l.rules
	if r.sided() {
		if r.fillsLater() || l.players == r.Size() {
			s.setLoose(r, l.players, r.TeamCount())
			return l.layouts == 0
		}
		return l.layouts < maxVariants && l.nextShares(s)
	}
	teams := max((l.players+r.TeamSize-1)/r.TeamSize, min(2, r.Teams, l.players))
	switch {
	case !r.fillsLater():
		if teams = max(teams, r.MinTeams) + l.layouts; teams > min(r.Teams, l.players) {
			return false
		}
		s.setEven(r, l.players, teams)
	case l.layouts == 0:
		s.setEven(r, l.players, teams)
	case l.layouts == 1 && teams > 1 && l.players < r.Size():
		s.setLoose(r, l.players, teams)
	case l.layouts == 2 && teams < r.Teams:
		s.setLoose(r, l.players, r.Teams)
	default:
		return false
	}
	return true
}

// nextShares gives each team the least that it can play with, and a share of the other
// players in proportion to its other seats. Layouts differ in whose share is rounded up.
func (l *shapeList) nextShares(s *shape) bool {
	r := l.rules
	players, seats := l.players, r.Size()
	for n := range r.TeamSizes {
		players, seats = players-r.leastOn(n), seats-r.leastOn(n)
	}
	if players < 0 {
		return false
	}
	*s, l.shares = shape{players: l.players, teams: s.teams[:0]}, l.shares[:0]
	left := l.players
	for n, size := range r.TeamSizes {
		part := players * (size - r.leastOn(n))
		room := r.leastOn(n) + part/seats
		s.teams, left = append(s.teams, teamShape{room, room}), left-room
		if part%seats > 0 {
			l.shares = append(l.shares, share{n, part % seats})
		}
	}
	slices.SortStableFunc(l.shares, func(a, b share) int { return cmp.Compare(b.remainder, a.remainder) })

	switch {
	case l.layouts == 0:
		l.roundUp = 1<<left - 1
	case left == 0:
		return false
	default:
		l.roundUp = nextCombination(l.roundUp)
	}
	for i, share := range l.shares {
		if t := &s.teams[share.team]; l.roundUp&(1<<i) != 0 {
			t.room, t.seats = t.room+1, t.seats+1
		}
	}
	return l.roundUp < 1<<len(l.shares)
}

// nextCombination returns the next greater number that has as many bits set.
func nextCombination(n uint64) uint64 {
	carried := n + n&-n
	return carried | (n^carried)>>(bits.TrailingZeros64(n)+2)
}

// startRoles puts on every team each role that several can have and enough would take.
func (l *shapeList) startRoles(s *shape) {
	rule := l.rules.Roles
	l.optional = 0
	if rule.UnlikeSides {
		return
	}
	var once, shared, required roleSet
	for n := range s.teams {
		for role := range rule.Roles {
			q := rule.Quota(n, role)
			if q.Most > 0 {
				shared, once = shared|once&(1<<role), once|1<<role
			}
			if q.Least > 0 {
				required |= 1 << role
			}
		}
	}
	l.optional, l.roleSets = shared&^required&l.takers, maxVariants
	s.everywhere = shared&required | l.optional
	s.nowhere = shared &^ s.everywhere
}

// keepRoles has every team do without the optional roles but these.
func (l *shapeList) keepRoles(s *shape, kept roleSet) {
	s.everywhere, s.nowhere = s.everywhere&^l.optional|kept, s.nowhere&^l.optional|l.optional&^kept
}

// fitRoles drops optional roles until every team has seats for the rest.
func (l *shapeList) fitRoles(s *shape) Blocker {
	for {
		tooSmall, tooLarge := s.fit(l.rules.Roles)
		switch kept := s.everywhere & l.optional; {
		case tooSmall && kept != 0:
			l.keepRoles(s, kept.rest())
		case tooSmall || tooLarge:
			return Roles
		default:
			return None
		}
	}
}
