package lineup

import (
	"math/bits"
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// A roleSet has one bit for each role.
type roleSet uint32

func (s roleSet) has(role int) bool { return s&(1<<role) != 0 }
func (s roleSet) first() int        { return bits.TrailingZeros32(uint32(s)) }
func (s roleSet) rest() roleSet     { return s & (s - 1) }

// A taker is a player as the role rule sees them.
type taker struct {
	wants   []int
	allowed roleSet
}

// wants returns the roles asked for by one of the party's seats, which may be kept empty.
func wants(p *rules.Party, seat int) []int {
	if seat >= len(p.Players) {
		return nil
	}
	return p.Players[seat].Stated().Roles
}

// Takes returns, as bits, the roles that a seat of a party would take now. Every bit is
// set if it asks for none, or has waited long enough to take any.
func (r *RoleRule) Takes(now time.Duration, p *rules.Party, seat int) (roles uint32) {
	wants := wants(p, seat)
	if len(wants) == 0 || r.FillAfter > 0 && now-p.Arrived >= r.FillAfter {
		return ^uint32(0)
	}
	for _, role := range wants {
		roles |= 1 << role
	}
	return roles
}

func (r *RoleRule) taker(now time.Duration, p *rules.Party, seat int) taker {
	return taker{wants(p, seat), roleSet(r.Takes(now, p, seat)) & r.all()}
}

func (r *RoleRule) all() roleSet { return 1<<len(r.Roles) - 1 }

// regret is how little the taker likes role: zero for a first choice. Filling
// in weighs more than a step down the list.
func (t taker) regret(role int) int {
	if rank := slices.Index(t.wants, role); rank >= 0 {
		return rank
	}
	return 2 * len(t.wants)
}

// asGoodAs returns the allowed roles that the taker likes no less than role.
func (t taker) asGoodAs(role int) roleSet {
	var good roleSet
	for s := t.allowed; s != 0; s = s.rest() {
		if t.regret(s.first()) <= t.regret(role) {
			good |= 1 << s.first()
		}
	}
	return good
}

// SeatOn returns the role of each player of p on a team where taken[i] players have
// role i, or false if p does not fit or will not play there. Without roles, it
// returns none, and leaves it to the caller to count the team's players.
func (r *Rules) SeatOn(now time.Duration, p *rules.Party, team int, taken []int) ([]int, bool) {
	if willing := !r.sided() || r.sidesFor(p).has(team); !willing || r.Roles == nil {
		return nil, willing
	}
	var seating roleSeating
	seating.resetTo(r, team)
	for role, players := range taken {
		for range min(players, seating.open[role]) {
			seating.take(role)
		}
	}
	takers := make([]taker, len(p.Players))
	for i := range takers {
		takers[i] = r.Roles.taker(now, p, i)
	}
	if !seating.assign(takers) {
		return nil, false
	}
	roles := make([]int, len(takers))
	for i, s := range seating.seated {
		roles[i] = s.role
	}
	return roles, true
}

// RoleSeats returns the fewest players that a full match has in some roles, given as
// bits, and the most that any one team can have.
func (r *Rules) RoleSeats(roles uint32) (inMatch, onTeam int) {
	rows := max(1, len(r.TeamSizes))
	for n := range rows {
		least, most, others := 0, 0, 0
		for role := range r.Roles.Roles {
			if q := r.Roles.Quota(n, role); roleSet(roles).has(role) {
				least, most = least+q.Least, most+q.Most
			} else {
				others += q.Most
			}
		}
		inMatch, onTeam = inMatch+max(least, r.SizeOf(n)-others), max(onTeam, most)
	}
	return inMatch * r.TeamCount() / rows, onTeam
}
