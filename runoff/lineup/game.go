package lineup

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/rules"
)

// A Game is a match under way, as a party that would join it finds it. The party
// is its anchor: the terms are those of a new match in which it had waited longest.
type Game struct {
	Host   datacenter.ID
	Seated []Seated
	Values []string // see [rules.Game]
	// MaxLead is by how many players a party may put its team ahead of every
	// other. Zero means no limit.
	MaxLead int
	// Custom games are among people who chose one another. Only seats, sides and roles bind them.
	Custom bool

	whole rules.Game  // scratch space
	one   rules.Party // likewise
}

// Seated is a player in a game.
type Seated struct {
	rules.Player
	Party      string        // the same for those who came together; empty for a solo
	Team, Role int           // out of range if unknown
	Since      time.Duration // their skill range widens from then
}

// Welcomes returns the Share rule or avoid list that keeps p from a game's players, or None.
func (r *Rules) Welcomes(now time.Duration, p *rules.Party, g *Game) Blocker {
	if g.Custom {
		return None
	}
	return BlockerOf(r.Unwelcome(now, p, g.Whole()))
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
func (r *Rules) Join(now time.Duration, p *rules.Party, g *Game, favoured int) (best Place, blocker Blocker) {
	t := r.terms(now, new(r.Window(now, p, nil).At(g.Host)), p)
	if blocker = r.Welcomes(now, p, g); blocker == None && !g.Custom {
		blocker = BlockerOf(t.Beyond(&g.whole, g.parties))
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
			blocker = max(blocker, refusal)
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

// joinTeam returns the anchor's roles on one team, and the gap that it would leave.
func (t *terms) joinTeam(g *Game, teams []teamTally, n int) (roles []int, gap float64, _ Blocker) {
	p, before := t.Anchor, teams[n]
	if before.players+len(p.Players) > t.SizeOf(n) {
		return nil, 0, PartySizes
	}
	roles, seated := t.SeatOn(t.Now, p, n, before.roles)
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
	leeway := t.leeway(t.Now, t.Anchor)
	if leeway == anySize {
		return false
	}
	for on, p := range g.parties {
		if on != team && distance(len(p.Players), t.Anchor.Seats()) <= leeway {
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
	if skill := r.Skill(); skill == nil || skill.BestWeight == 0 {
		return teams
	}
	for n, p := range g.parties {
		if 0 <= n && n < len(teams) {
			teams[n].skill += r.SkillOf(p)*float64(len(p.Players)) - p.TotalSkill()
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

// Whole returns the game as the rules between players see it. That is valid until the next call.
func (g *Game) Whole() *rules.Game {
	all := g.whole.Everyone.Players[:0]
	for i := range g.Seated {
		all = append(all, g.Seated[i].Player)
	}
	g.whole.Everyone.Players, g.whole.Values = all, g.Values
	return &g.whole
}

// parties yields each party and its team. A party is valid until the next is yielded.
func (g *Game) parties(yield func(int, *rules.Party) bool) {
	for i, first := range g.Seated {
		with := func(other Seated) bool { return other.Party == first.Party && other.Team == first.Team }
		if first.Party != "" && slices.ContainsFunc(g.Seated[:i], with) {
			continue
		}
		g.one = rules.Party{Arrived: first.Since, Players: append(g.one.Players[:0], first.Player)}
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
