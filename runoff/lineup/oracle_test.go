package lineup_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// An oracle states the rules literally, sharing no code with the search.
type oracle struct {
	*lineup.Rules
	now time.Duration
}

type teams [][]*rules.Party

func traits(p *rules.Player) rules.Traits {
	if p.Traits == nil {
		return rules.Traits{}
	}
	return *p.Traits
}

func players(parties ...*rules.Party) (all []*rules.Player) {
	for _, p := range parties {
		for i := range p.Players {
			all = append(all, &p.Players[i])
		}
	}
	return all
}

// seats counts those that some parties take, or keep empty.
func seats(parties ...*rules.Party) (n int) {
	for _, p := range parties {
		n += len(p.Players) + int(p.EmptySeats)
	}
	return n
}

func (o oracle) sizes() []int {
	if o.TeamSizes != nil {
		return o.TeamSizes
	}
	return slices.Repeat([]int{o.TeamSize}, o.Teams)
}

func (o oracle) quota(team, role int) lineup.Quota {
	if q := o.Roles.Quotas; q != nil {
		return q[team%len(q)][role]
	}
	return lineup.Quota{Most: o.Roles.Roles[role].Seats}
}

// number returns the one at which a party is matched under a rule.
func number(n *rules.Near, p *rules.Party) float64 {
	mean, best := 0.0, math.Inf(-1)
	for _, player := range players(p) {
		x := append([]float64{player.Skill, float64(traits(player).League)}, traits(player).Numbers...)[n.Number]
		mean, best = mean+x, max(best, x)
	}
	return (1-n.BestWeight)*mean/float64(len(p.Players)) + n.BestWeight*best
}

func (o oracle) totalSkill(parties ...*rules.Party) (total float64) {
	for _, p := range parties {
		total += number(o.Skill(), p) * float64(seats(p))
	}
	return total
}

// gap takes whoever will come later to be at the players' mean.
func (o oracle) gap(ts teams) float64 {
	all := slices.Concat(ts...)
	var means []float64
	for n, team := range ts {
		later := 0
		if o.Bots || o.DropIn {
			later = o.sizes()[n] - seats(team...)
		}
		means = append(means, (o.totalSkill(team...)+float64(later)*o.totalSkill(all...)/float64(seats(all...)))/float64(seats(team...)+later))
	}
	return slices.Max(means) - slices.Min(means)
}

// widened returns how far a limit has grown for a party.
func (o oracle) widened(l rules.Limit, p *rules.Party) float64 {
	waited := o.now - p.Arrived
	if l.Steps != nil {
		taken := slices.DeleteFunc(slices.Clone(l.Steps), func(s rules.Step) bool { return s.After > waited })
		return append([]rules.Step{{To: l.Start}}, taken...)[len(taken)].To
	}
	if l.Start == l.End {
		return l.Start
	}
	jumps := float64(cmp.Or(l.Jumps, 60))
	return l.Start + (l.End-l.Start)*math.Floor(jumps*min(1, float64(waited)/float64(l.Over)))/jumps
}

func (o oracle) dropped(after rules.Drop, p *rules.Party) bool {
	return after != 0 && o.now-p.Arrived >= time.Duration(after)
}

// reaches reports whether a number is within a party's own range.
func (o oracle) reaches(n *rules.Near, p *rules.Party, x float64) bool {
	if n.Number == rules.League {
		return slices.Contains(o.leagues(n, p), int(x))
	}
	return o.dropped(n.DropAfter, p) || math.Abs(x-number(n, p)) <= o.widened(n.Range, p)
}

func oldest(set []*rules.Party) *rules.Party {
	return slices.MinFunc(set, func(a, b *rules.Party) int { return int(a.Arrived - b.Arrived) })
}

// A casting is the roles that a lineup gave. With none, any casting may be tried.
type casting struct {
	players map[*rules.Player]int
	bots    map[int][]int // by team
}

// check returns the rules that l, a lineup of set, breaks.
func (o oracle) check(l lineup.Lineup, set []*rules.Party) (teams, error) {
	partyOf := map[*rules.Player]*rules.Party{}
	for _, party := range set {
		for _, p := range players(party) {
			partyOf[p] = party
		}
	}
	ts, given := make(teams, len(l.Teams)), casting{map[*rules.Player]int{}, map[int][]int{}}
	for _, bot := range l.Bots {
		given.bots[bot.Team] = append(given.bots[bot.Team], bot.Role)
	}
	for n, team := range l.Teams {
		for _, seat := range team {
			party := partyOf[seat.Player]
			if _, twice := given.players[seat.Player]; party == nil || twice {
				return nil, fmt.Errorf("%s is not queued, or is seated twice", seat.Player.ID)
			}
			given.players[seat.Player] = seat.Role
			if !slices.Contains(ts[n], party) {
				ts[n] = append(ts[n], party)
			}
		}
		if len(players(ts[n]...)) != len(team) {
			return nil, errors.New("a party is split")
		}
		if o.Bots && seats(ts[n]...)+len(given.bots[n]) != o.sizes()[n] {
			return nil, fmt.Errorf("team %d has %d bots", n, len(given.bots[n]))
		}
	}
	if o.Bots && len(ts) != len(o.sizes()) || !o.Bots && len(l.Bots) > 0 {
		return nil, fmt.Errorf("%d teams and %d bots", len(ts), len(l.Bots))
	}
	if !o.castable(ts, given) {
		return nil, fmt.Errorf("the roles are wrong: %+v", l)
	}
	return ts, errors.Join(o.checkSet(set), o.checkTeams(ts))
}

func (o oracle) takes(party *rules.Party, p *rules.Player, role int) bool {
	wants := traits(p).Roles
	return len(wants) == 0 || slices.Contains(wants, role) || o.Roles.FillAfter > 0 && o.now-party.Arrived >= o.Roles.FillAfter
}

// hostedAt returns a party as the oracle must see it for a match at some datacenter, as it reads only the first ping.
func hostedAt(id int, p *rules.Party) *rules.Party {
	p = new(*p)
	p.Players = slices.Clone(p.Players)
	for _, player := range players(p) {
		if player.Traits = new(*player.Traits); player.Traits.Pings != nil {
			player.Traits.Pings = player.Traits.Pings[id:]
		}
	}
	return p
}

// checkSet checks the rules that do not depend on who is on which team.
func (o oracle) checkSet(set []*rules.Party) error {
	first := oldest(set)
	all, waited := players(set...), o.now-first.Arrived
	if n := seats(set...); n != o.Size() && (o.MinPlayers == 0 || n < o.MinPlayers || waited < o.FillTime) {
		return fmt.Errorf("%d players", n)
	}
	for _, p := range set {
		for _, q := range set {
			for _, n := range o.Near {
				if (q == first || n.Mutual) && !o.reaches(&n, q, number(&n, p)) {
					return fmt.Errorf("out of the %s range", n.Name)
				}
			}
			for _, mine := range players(p) {
				shunned := traits(mine).Avoid
				if o.now-p.Arrived < o.Apart.RematchAfter {
					shunned = slices.Concat(shunned, traits(mine).Met)
				}
				if slices.ContainsFunc(players(q), func(other *rules.Player) bool { return other != mine && slices.Contains(shunned, other.ID) }) {
					return fmt.Errorf("%s avoids another", mine.ID)
				}
			}
		}
	}
	for _, p := range all {
		for _, q := range all {
			if o.MaxPingGap > 0 && int(p.Traits.Pings[0])-int(q.Traits.Pings[0]) > int(o.MaxPingGap) {
				return errors.New("the pings are too far apart")
			}
		}
	}
	for i, rule := range o.Share {
		if rule.Ms > 0 || o.dropped(rule.DropAfter, first) {
			continue
		}
		crossPlay, takers := 0, map[string]int{}
		for _, p := range all {
			for _, value := range p.Traits.Choices[i].Values {
				takers[value]++
			}
			if p.Traits.Choices[i].CrossPlay {
				crossPlay++
			}
		}
		if crossPlay < len(all) && slices.Max(slices.Collect(maps.Values(takers))) < len(all) {
			return fmt.Errorf("the players differ in %s", rule.Name)
		}
	}
	return nil
}

// leagues returns the nearest to p's: as many as its reach takes in at the middle.
func (o oracle) leagues(l *rules.Near, p *rules.Party) []int {
	own, reach := int(number(l, p)), int(o.widened(l.Range, p))
	near := []int{own}
	for away := 1; away <= 2*reach; away++ {
		for _, league := range []int{own - away, own + away} {
			if len(near) <= 2*reach && (l.Ends.Hi == 0 || l.Ends.Lo <= float64(league) && float64(league) <= l.Ends.Hi) {
				near = append(near, league)
			}
		}
	}
	return near
}

// legalSizes reports whether teams may have so many players each.
func (o oracle) legalSizes(sizes []int) bool {
	full, total := o.sizes(), 0
	for n, size := range sizes {
		if total += size; n >= len(full) || size > full[n] {
			return false
		}
	}
	smallest, largest := slices.Min(sizes), slices.Max(sizes)
	switch {
	case o.Bots || o.DropIn || total == o.Size():
		return true
	case o.EqualTeams && smallest != largest:
		return false
	case o.TeamSizes == nil:
		return len(sizes) >= max(o.MinTeams, min(2, o.Teams)) && largest-smallest <= 1 && smallest > 0
	}
	least, kept := make([]int, len(full)), 0
	for n := range full {
		for role := 0; o.Roles != nil && role < len(o.Roles.Roles); role++ {
			least[n] += o.quota(n, role).Least
		}
		least[n] = max(1, least[n])
		kept += least[n]
	}
	for n := range full {
		share := float64(least[n]) + float64((total-kept)*(full[n]-least[n]))/float64(o.Size()-kept)
		if total < kept || len(sizes) < len(full) || math.Abs(float64(sizes[n])-share) >= 1 {
			return false
		}
	}
	return true
}

func (o oracle) checkTeams(ts teams) error {
	var sizes []int
	for _, team := range ts {
		sizes = append(sizes, seats(team...))
	}
	if !o.legalSizes(sizes) {
		return fmt.Errorf("teams of %v", sizes)
	}
	if o.Skill() != nil && o.gap(ts) > o.widened(o.TeamGap, oldest(slices.Concat(ts...)))+1e-6 {
		return fmt.Errorf("a gap of %v", o.gap(ts))
	}
	for n, team := range ts {
		for _, p := range team {
			if p.Sides != 0 && p.Sides&(1<<n) == 0 {
				return errors.New("a party is on a side that it will not play")
			}
			waited, leeway := o.now-p.Arrived, 0
			if seats(p) == 1 || len(o.sizes()) == 1 || waited >= o.LikePartiesFor {
				continue
			} else if waited >= o.LikePartiesFor/2 {
				leeway = 1
			}
			if !slices.ContainsFunc(slices.Concat(slices.Concat(ts[:n]...), slices.Concat(ts[n+1:]...)), func(q *rules.Party) bool {
				return max(seats(p)-seats(q), seats(q)-seats(p)) <= leeway
			}) {
				return errors.New("a party faces none of like size")
			}
		}
	}
	return nil
}

// castable reports whether some assignment of roles suits every team.
func (o oracle) castable(ts teams, given casting) bool {
	if o.Roles == nil {
		return true
	}
	short, casts := false, make([]map[int]bool, len(ts))
	for n, team := range ts {
		short = short || seats(team...) < o.sizes()[n] && !o.Bots && !o.DropIn
		if casts[n] = o.casts(n, team, given); len(casts[n]) == 0 {
			return false
		}
	}
	if !short || o.Roles.UnlikeSides {
		return true
	}
	// Some set of roles is in play, and each team has all of those that it can have.
	for inPlay := range 1 << len(o.Roles.Roles) {
		alike := true
		for n := range ts {
			own := inPlay
			for role := range o.Roles.Roles {
				if o.quota(n, role).Most == 0 {
					own &^= 1 << role
				}
			}
			alike = alike && casts[n][own]
		}
		if alike {
			return true
		}
	}
	return false
}

// casts returns the sets of roles, as bits, that team n can have within its quotas.
func (o oracle) casts(n int, team []*rules.Party, given casting) map[int]bool {
	var takers []func(role int) bool
	for _, party := range team {
		for _, p := range players(party) {
			takers = append(takers, func(role int) bool {
				return o.takes(party, p, role) && (given.players == nil || given.players[p] == role)
			})
		}
	}
	for _, own := range given.bots[n] {
		takers = append(takers, func(role int) bool { return role == own })
	}
	size := seats(team...)
	if o.Bots || o.DropIn {
		size = o.sizes()[n]
	}
	// Seat by seat, these are all the counts by role that can be reached.
	counts := map[[4]int]bool{{}: true}
	for seat := range size {
		next := map[[4]int]bool{}
		for count := range counts {
			for role := range o.Roles.Roles {
				if more := count; more[role] < o.quota(n, role).Most && (seat >= len(takers) || takers[seat](role)) {
					more[role]++
					next[more] = true
				}
			}
		}
		counts = next
	}
	sets := map[int]bool{}
	for count := range counts {
		set, enough := 0, true
		for role := range o.Roles.Roles {
			set, enough = set|min(1, count[role])<<role, enough && count[role] >= o.quota(n, role).Least
		}
		if enough {
			sets[set] = true
		}
	}
	return sets
}

// divisions calls yield with the legal ways to put all of set on teams, while it returns true.
func (o oracle) divisions(set []*rules.Party, yield func(teams) bool) {
	full := o.sizes()
	var place func(set []*rules.Party, ts teams) bool
	place = func(set []*rules.Party, ts teams) bool {
		if len(set) == 0 {
			return o.checkTeams(ts) != nil || !o.castable(ts, casting{}) || yield(ts)
		}
		for n, team := range ts {
			if seats(team...)+seats(set[0]) <= full[n] {
				ts[n] = append(slices.Clip(team), set[0])
				more := place(set[1:], ts)
				if ts[n] = team; !more {
					return false
				}
			}
		}
		return len(ts) == len(full) || place(set[1:], append(slices.Clip(ts), set[:1]))
	}
	place(set, make(teams, len(o.TeamSizes)))
}

// largest returns the most seats taken in any legal match that has pool[0], or zero.
func (o oracle) largest(pool []*rules.Party) (most int) {
	for mask := 1; mask < 1<<len(pool); mask += 2 {
		var set []*rules.Party
		for i, p := range pool {
			if mask&(1<<i) != 0 {
				set = append(set, p)
			}
		}
		if size := seats(set...); most < size && size <= o.Size() && o.checkSet(set) == nil {
			o.divisions(set, func(teams) bool { most = size; return false })
		}
	}
	return most
}
