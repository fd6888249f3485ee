package lineup

import (
	"math"
	"slices"
	"time"
)

// A Game is a match under way, as a party that would join it finds it. The party
// is its anchor: the terms are those of a new match in which it had waited longest.
type Game struct {
	Seated []Seated
	// Values has, for each of Rules.Attributes, what the game itself says is
	// played, or "" if that is left to its players. It may be nil.
	Values []string
	// MaxLead is by how many players a party may put its team ahead of every
	// other. Zero means no limit.
	MaxLead int
	// Custom games are among people who chose one another. Only seats, sides and roles bind them.
	Custom bool

	everyone, one Party // scratch space
}

// Seated is a player in a game.
type Seated struct {
	Player
	Party      string        // the same for those who came together; empty for a solo
	Team, Role int           // out of range if unknown
	Since      time.Duration // their skill range widens from then
}

// Welcomes returns the attribute or avoid list that keeps p from a game's players, or None.
func (r *Rules) Welcomes(p *Party, g *Game) Blocker {
	everyone := g.all()
	for attribute := range r.Attributes {
		if !g.Custom && !g.agrees(attribute, p, everyone) {
			return Attributes
		}
	}
	if !g.Custom && (p.avoids(everyone) || everyone.avoids(p)) {
		return Avoid
	}
	return None
}

// A Place is where a party would sit in a game.
type Place struct {
	Team  int
	Roles []int // by player; nil if the queue has no roles
}

// Join returns where p would sit in a game, or the rule that keeps it out. It gets
// the team that it favours, which is -1 for none, if the rules allow. Otherwise it
// gets the emptiest that they do, and of those the one that evens the game most.
// A tie between teams that are alike is settled by lot.
func (r *Rules) Join(now time.Duration, p *Party, g *Game, favoured int) (best Place, blocker Blocker) {
	t := r.terms(now, r.Window(now, p, nil), p)
	if blocker = r.Welcomes(p, g); blocker == None && !g.Custom {
		blocker = t.outOfGameRange(g)
	}
	if blocker != None {
		return best, blocker
	}
	teams := r.tally(g)
	t.gap = max(t.gap, gapBetween(teams)) // leavers may have opened one that no newcomer can close

	blocker = PartySizes
	var emptiest, narrowest float64
	lot, tied := lotFor(now, p), 0
	for n := range teams {
		filled := float64(teams[n].players) / float64(r.SizeOf(n))
		if blocker == None && filled > emptiest && n != favoured {
			continue
		}
		roles, gap, refusal := t.joinTeam(g, teams, n)
		switch {
		case refusal == None && n == favoured:
			return Place{n, roles}, None
		case refusal == None && (blocker != None || filled < emptiest || gap < narrowest):
			best, blocker, emptiest, narrowest, tied = Place{n, roles}, None, filled, gap, 1
		case refusal == None && gap == narrowest && r.alike(n, best.Team):
			if tied++; lot.below(tied) == 0 {
				best = Place{n, roles}
			}
		case refusal != None && blocker != None:
			blocker = further(blocker, refusal)
		}
	}
	return best, blocker
}

// Openings returns the largest party for which some team has seats, and the roles
// that some team has a seat for, as bits.
func (r *Rules) Openings(g *Game) (room int, roles uint32) {
	teams := r.tally(g)
	for n, team := range teams {
		room = max(room, min(r.SizeOf(n)-team.players, r.roomWithinLead(g, teams, n)))
		for role, players := range team.roles {
			if players < r.Roles.Quota(n, role).Most {
				roles |= 1 << role
			}
		}
	}
	return room, roles
}

// Played returns the value of an attribute that a game would have with p in it,
// or "" if they differ. An empty game that names none takes p's first choice.
func (r *Rules) Played(attribute int, p *Party, g *Game) string {
	if value := g.value(attribute); value != "" {
		return value
	}
	for _, value := range r.Common(attribute, p, g.all()) {
		if value != "" {
			return value
		}
	}
	return ""
}

func (g *Game) value(attribute int) string {
	if attribute < len(g.Values) {
		return g.Values[attribute]
	}
	return ""
}

// agrees lets a game's own value speak for its players, who may have come for an
// earlier one. Those who came by cross-play speak for themselves.
func (g *Game) agrees(attribute int, p, everyone *Party) bool {
	value, empty := g.value(attribute), len(everyone.Players) == 0
	switch {
	case value == "":
	case p.accepts(attribute, value):
		return p.CrossPlay(attribute) || !slices.ContainsFunc(everyone.Players, func(other Player) bool {
			return other.Attribute(attribute).CrossPlay && !other.Accepts(attribute, value)
		})
	case p.CrossPlay(attribute):
	case empty || !p.accepts(attribute, ""): // those who name no value go only among their like
		return false
	}
	return empty || agreeOn(attribute, p, everyone)
}

// outOfGameRange returns the range that keeps the anchor from a game's players, or None.
func (t *terms) outOfGameRange(g *Game) Blocker {
	everyone := g.all()
	switch {
	case len(g.Seated) == 0:
		return None
	case !t.window.HasLeague(everyone.League()):
		return League
	case !t.window.HasSkill(everyone.Skill()):
		return SkillRange
	case t.mutual():
		for _, p := range g.parties {
			if t.outOfRange(p) {
				return SkillRange
			}
		}
	}
	return None
}

// joinTeam returns the anchor's roles on one team, and the gap that it would leave.
func (t *terms) joinTeam(g *Game, teams []teamTally, n int) (roles []int, gap float64, _ Blocker) {
	p, before := t.anchor, teams[n]
	if before.players+len(p.Players) > t.SizeOf(n) {
		return nil, 0, PartySizes
	}
	roles, seated := t.SeatOn(t.now, p, n, before.roles)
	teams[n].players += len(p.Players)
	teams[n].skill += t.SkillOf(p) * float64(len(p.Players))
	gap, teams[n] = gapBetween(teams), before
	switch {
	case t.sided() && !t.sidesFor(p).has(n):
		return nil, 0, Side
	case !seated:
		return nil, 0, Roles
	case g.Custom:
	case len(p.Players) > t.roomWithinLead(g, teams, n):
		return nil, 0, Lead
	case t.lacksRival(g, n):
		return nil, 0, LikeParties
	case gap > t.gap:
		return nil, 0, TeamGap
	}
	return roles, gap, None
}

// roomWithinLead returns how many more a team may have. Teams of different sizes are
// compared by how full they are. Someone must be first, and a side may fill before its opponents come.
func (r *Rules) roomWithinLead(g *Game, teams []teamTally, n int) int {
	fullest := 0
	for other, team := range teams {
		if other != n {
			fullest = max(fullest, (team.players*r.SizeOf(n)+r.SizeOf(other)-1)/r.SizeOf(other))
		}
	}
	if g.MaxLead == 0 || len(teams) == 1 || fullest == 0 && (teams[n].players == 0 || len(r.TeamSizes) > 0) {
		return math.MaxInt
	}
	return fullest + g.MaxLead - teams[n].players
}

// lacksRival reports whether the anchor, on a team, would hold out for an opposing party of like size.
func (t *terms) lacksRival(g *Game, team int) bool {
	leeway := t.leeway(t.now, t.anchor)
	if leeway == anySize {
		return false
	}
	for on, p := range g.parties {
		if on != team && distance(len(p.Players), t.anchor.Seats()) <= leeway {
			return false
		}
	}
	return true
}

// A teamTally is one team of a game or a lineup.
type teamTally struct {
	players int
	skill   float64 // the total
	roles   []int   // players, by role
}

func (r *Rules) tally(g *Game) []teamTally {
	teams := make([]teamTally, r.TeamCount())
	for n := 0; r.Roles != nil && n < len(teams); n++ {
		teams[n].roles = make([]int, len(r.Roles.Roles))
	}
	for i := range g.Seated {
		if s := &g.Seated[i]; 0 <= s.Team && s.Team < len(teams) {
			team := &teams[s.Team]
			team.players, team.skill = team.players+1, team.skill+s.Skill
			if 0 <= s.Role && s.Role < len(team.roles) {
				team.roles[s.Role]++
			}
		}
	}
	if r.Skill == nil || r.Skill.BestWeight == 0 {
		return teams
	}
	for n, p := range g.parties {
		if 0 <= n && n < len(teams) {
			teams[n].skill += r.SkillOf(p)*float64(len(p.Players)) - p.totalSkill()
		}
	}
	return teams
}

// gapBetween is the distance between the highest and lowest mean skill of teams with players.
func gapBetween(teams []teamTally) float64 {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, team := range teams {
		if team.players > 0 {
			mean := team.skill / float64(team.players)
			lowest, highest = min(lowest, mean), max(highest, mean)
		}
	}
	return max(0, highest-lowest)
}

// all returns the game's players as one party, which is valid until the next call.
func (g *Game) all() *Party {
	g.everyone.Players = g.everyone.Players[:0]
	for i := range g.Seated {
		g.everyone.Players = append(g.everyone.Players, g.Seated[i].Player)
	}
	return &g.everyone
}

// parties yields each party and its team. A party is valid until the next is yielded.
func (g *Game) parties(yield func(int, *Party) bool) {
	for i, first := range g.Seated {
		with := func(other Seated) bool { return other.Party == first.Party && other.Team == first.Team }
		if first.Party != "" && slices.ContainsFunc(g.Seated[:i], with) {
			continue
		}
		g.one = Party{Arrived: first.Since, Players: append(g.one.Players[:0], first.Player)}
		for j := i + 1; first.Party != "" && j < len(g.Seated); j++ {
			if with(g.Seated[j]) {
				g.one.Players = append(g.one.Players, g.Seated[j].Player)
			}
		}
		if !yield(first.Team, &g.one) {
			return
		}
	}
}
