package lineup_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
)

// An oracle states the rules literally, sharing no code with the search.
type oracle struct {
	*lineup.Rules
	now time.Duration
}

type teams [][]*lineup.Party

func traits(p *lineup.Player) lineup.Traits {
	if p.Traits == nil {
		return lineup.Traits{}
	}
	return *p.Traits
}

func players(parties ...*lineup.Party) (all []*lineup.Player) {
	for _, p := range parties {
		for i := range p.Players {
			all = append(all, &p.Players[i])
		}
	}
	return all
}

func meanSkill(parties ...*lineup.Party) (mean float64) {
	all := players(parties...)
	for _, p := range all {
		mean += p.Skill
	}
	return mean / float64(len(all))
}

func (ts teams) gap() float64 {
	var means []float64
	for _, team := range ts {
		means = append(means, meanSkill(team...))
	}
	return slices.Max(means) - slices.Min(means)
}

// check returns the rules that l, a lineup of set, breaks.
func (o oracle) check(l lineup.Lineup, set []*lineup.Party) (teams, error) {
	partyOf := map[*lineup.Player]*lineup.Party{}
	for _, party := range set {
		for _, p := range players(party) {
			partyOf[p] = party
		}
	}
	ts, seated := make(teams, len(l.Teams)), map[*lineup.Player]bool{}
	for n, seats := range l.Teams {
		taken := map[int]int{}
		for _, seat := range seats {
			party := partyOf[seat.Player]
			if party == nil || seated[seat.Player] {
				return nil, fmt.Errorf("%s is not queued, or is seated twice", seat.Player.ID)
			}
			seated[seat.Player] = true
			if !slices.Contains(ts[n], party) {
				ts[n] = append(ts[n], party)
			}
			if taken[seat.Role]++; o.Roles != nil && (!o.takes(party, seat.Player, seat.Role) || taken[seat.Role] > o.Roles.Roles[seat.Role].Seats) {
				return nil, fmt.Errorf("%s cannot have role %d", seat.Player.ID, seat.Role)
			}
		}
		if len(players(ts[n]...)) != len(seats) {
			return nil, errors.New("a party is split")
		}
	}
	return ts, errors.Join(o.checkSet(set), o.checkTeams(ts))
}

func (o oracle) takes(party *lineup.Party, p *lineup.Player, role int) bool {
	wants := traits(p).Roles
	return len(wants) == 0 || slices.Contains(wants, role) || o.Roles.FillAfter > 0 && o.now-party.Arrived >= o.Roles.FillAfter
}

// checkSet checks the rules that do not depend on who is on which team.
func (o oracle) checkSet(set []*lineup.Party) error {
	oldest := slices.MinFunc(set, func(a, b *lineup.Party) int { return int(a.Arrived - b.Arrived) })
	all, waited := players(set...), o.now-oldest.Arrived
	if len(all) != o.Size() && (o.MinPlayers == 0 || len(all) < o.MinPlayers || waited < o.FillTime) {
		return fmt.Errorf("%d players", len(all))
	}
	for _, p := range set {
		if s := o.Skill; s != nil {
			steps := math.Floor(60 * min(1, float64(waited)/float64(s.WidenOver)))
			if math.Abs(meanSkill(p)-meanSkill(oldest)) > s.Range+(s.MaxRange-s.Range)*steps/60 {
				return errors.New("out of the skill range")
			}
		}
		if l := o.Leagues; l != nil {
			if reach := min(l.Reach+int(waited/l.StretchAfter), l.MaxReach); max(p.League()-oldest.League(), oldest.League()-p.League()) > reach {
				return errors.New("out of the leagues' reach")
			}
		}
	}
	for _, p := range all {
		for _, q := range all {
			if p != q && slices.Contains(traits(p).Avoid, q.ID) {
				return fmt.Errorf("%s avoids %s", p.ID, q.ID)
			}
		}
	}
	for i, name := range o.Attributes {
		crossPlay, takers := 0, map[string]int{}
		for _, p := range all {
			values := []string{p.Traits.Attributes[i].Value}
			if i < len(p.Traits.AnyOf) {
				values = p.Traits.AnyOf[i]
			}
			for _, value := range values {
				takers[value]++
			}
			if p.Traits.Attributes[i].CrossPlay {
				crossPlay++
			}
		}
		if crossPlay < len(all) && slices.Max(slices.Collect(maps.Values(takers))) < len(all) {
			return fmt.Errorf("the players differ in %s", name)
		}
	}
	return nil
}

func (o oracle) checkTeams(ts teams) error {
	var sizes []int
	for _, team := range ts {
		sizes = append(sizes, len(players(team...)))
	}
	if len(ts) > o.Teams || len(ts) < min(2, o.Teams) || slices.Max(sizes) > o.TeamSize || slices.Max(sizes)-slices.Min(sizes) > 1 || slices.Min(sizes) == 0 {
		return fmt.Errorf("teams of %v", sizes)
	}
	if o.Skill != nil && ts.gap() > o.Skill.MaxTeamGap+1e-6 {
		return fmt.Errorf("a gap of %v", ts.gap())
	}
	for n, team := range ts {
		for _, p := range team {
			waited, leeway := o.now-p.Arrived, 0
			if len(p.Players) == 1 || o.Teams == 1 || waited >= o.LikePartiesFor {
				continue
			} else if waited >= o.LikePartiesFor/2 {
				leeway = 1
			}
			if !slices.ContainsFunc(slices.Concat(slices.Concat(ts[:n]...), slices.Concat(ts[n+1:]...)), func(q *lineup.Party) bool {
				return max(len(p.Players)-len(q.Players), len(q.Players)-len(p.Players)) <= leeway
			}) {
				return errors.New("a party faces none of like size")
			}
		}
	}
	return nil
}

// castable reports whether some assignment of roles suits a team.
func (o oracle) castable(team []*lineup.Party) bool {
	if o.Roles == nil {
		return true
	}
	taken := make([]int, len(o.Roles.Roles))
	var cast func(party, player int) bool
	cast = func(party, player int) bool {
		if party == len(team) {
			return true
		}
		p := team[party]
		if player == len(p.Players) {
			return cast(party+1, 0)
		}
		for role := range taken {
			taken[role]++
			ok := taken[role] <= o.Roles.Roles[role].Seats && o.takes(p, &p.Players[player], role) && cast(party, player+1)
			if taken[role]--; ok {
				return true
			}
		}
		return false
	}
	return cast(0, 0)
}

// divisions calls yield with every legal way to put all of set on teams.
func (o oracle) divisions(set []*lineup.Party, ts teams, yield func(teams)) {
	if len(set) == 0 {
		if o.checkTeams(ts) == nil && !slices.ContainsFunc(ts, func(team []*lineup.Party) bool { return !o.castable(team) }) {
			yield(ts)
		}
		return
	}
	for n, team := range ts {
		if len(players(team...))+len(set[0].Players) <= o.TeamSize {
			ts[n] = append(slices.Clip(team), set[0])
			o.divisions(set[1:], ts, yield)
			ts[n] = team
		}
	}
	if len(ts) < o.Teams {
		o.divisions(set[1:], append(slices.Clip(ts), set[:1]), yield)
	}
}

// largest returns the most players in any legal match that has pool[0], or zero.
func (o oracle) largest(pool []*lineup.Party) (most int) {
	for mask := 1; mask < 1<<len(pool); mask += 2 {
		var set []*lineup.Party
		size := 0
		for i, p := range pool {
			if mask&(1<<i) != 0 {
				set, size = append(set, p), size+len(p.Players)
			}
		}
		if most < size && size <= o.Size() && o.checkSet(set) == nil {
			o.divisions(set, nil, func(teams) { most = size })
		}
	}
	return most
}
