package runoff

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// An oracle is the algorithm as docs/algorithm.md tells it. It has no indexes and
// no timers, and works everything out afresh for each match.
type oracle struct {
	pool    *Pool     // asked only for its rules, usable datacenters and forecast
	waiting []*Ticket // oldest first
}

// A verdict is a match as the oracle sees it.
type verdict struct {
	host    datacenter.ID
	tickets []*Ticket
}

func (o *oracle) next(now time.Duration) verdict {
	v := o.decide(now)
	o.remove(v.tickets)
	return v
}

func (o *oracle) decide(now time.Duration) verdict {
	if o.pool.rules.Policy == Classic {
		return o.classic(now)
	}
	return o.runoff(now)
}

func (o *oracle) remove(tickets []*Ticket) {
	o.waiting = slices.DeleteFunc(o.waiting, func(t *Ticket) bool { return slices.Contains(tickets, t) })
}

func (o *oracle) usable() []datacenter.ID {
	var ids []datacenter.ID
	for id := range datacenter.ID(o.pool.datacenters) {
		if o.pool.usable(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// choice returns the best standing datacenter within a limit, or nowhere.
func choice(pings datacenter.Pings, standing []datacenter.ID, limit datacenter.Ping) datacenter.ID {
	best := nowhere
	for _, id := range standing {
		if pings[id] <= limit && (best == nowhere || pings[id] < pings[best]) {
			best = id
		}
	}
	return best
}

// last returns the datacenter with the lowest score, the later one on a tie.
func last[T cmp.Ordered](ids []datacenter.ID, score map[datacenter.ID]T) datacenter.ID {
	return slices.MinFunc(ids, func(a, b datacenter.ID) int { return cmp.Or(cmp.Compare(score[a], score[b]), cmp.Compare(b, a)) })
}

func only[T any](s []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(s), func(x T) bool { return !keep(x) })
}

func except(ids []datacenter.ID, out datacenter.ID) []datacenter.ID {
	return only(ids, func(id datacenter.ID) bool { return id != out })
}

// classic is the published algorithm.
func (o *oracle) classic(now time.Duration) verdict {
	r := o.pool.rules
	for i, anchor := range o.waiting {
		for standing := o.usable(); choice(costsOf(r, anchor.Pings), standing, reachable) != nowhere; {
			wanted, votes := choice(costsOf(r, anchor.Pings), standing, reachable), map[datacenter.ID]int{}
			var agreed []*Ticket
			for j, t := range o.waiting {
				id := choice(costsOf(r, t.Pings), standing, reachable)
				if votes[id] += t.Seats(); id == wanted && j >= i {
					agreed = append(agreed, t)
				}
			}
			if group := legal(r, agreed, now); group != nil {
				return verdict{wanted, group}
			}
			standing = except(standing, last(standing, votes))
		}
	}
	return verdict{}
}

// legal returns a lineup of the first ticket and some of the others, or nil.
func legal(r *Rules, tickets []*Ticket, now time.Duration) (group []*Ticket) {
	var parties []*lineup.Party
	for _, t := range tickets {
		parties = append(parties, &t.Party)
	}
	chosen, _ := lineup.NewBuilder(&r.Lineup).Build(now, r.Lineup.Window(now, parties[0], nil), parties)
	for _, i := range chosen {
		group = append(group, tickets[i])
	}
	return group
}

// reachable is more than any datacenter within MaxPing costs.
const reachable = datacenter.Unreachable - 1

// costsOf is the cost of each datacenter to a solo player.
func costsOf(r *Rules, pings datacenter.Pings) datacenter.Pings {
	costs := datacenter.NoPings(len(pings))
	for id, ping := range pings {
		if ping <= r.MaxPing {
			if costs[id] = ping; r.Penalties != nil {
				costs[id] += r.Penalties[id]
			}
		}
	}
	return costs
}

// voters returns the waiting tickets that have somewhere to play, and are not
// reserved for another pool.
func (o *oracle) voters(now time.Duration) (voters []*voter) {
	r := o.pool.rules
	for _, t := range o.waiting {
		v := &voter{Ticket: t, costs: costsOf(r, t.Pings), inOthers: t.linked() != nil, values: valuesOf(&r.Lineup, &t.Party)}
		v.terms, _ = o.pool.termsOf(t, now)
		reserved := t.reservedAt(now)
		if reserved != nil {
			v.values = reserved.values
		}
		if v.home != nowhere && (reserved == nil || !reserved.elsewhere) {
			voters = append(voters, v)
		}
	}
	return voters
}

// runoff is the default policy, for solo players with no rules but attributes.
func (o *oracle) runoff(now time.Duration) verdict {
	voters := o.voters(now)
	for i, anchor := range voters {
		groups := map[datacenter.ID][]*voter{}
		for _, id := range o.usable() {
			if anchor.costs[id] > anchor.limit {
				continue
			}
			if group := o.agreeing(0, id, only(voters[i:], func(v *voter) bool { return v.costs[id] <= v.limit }), voters); group != nil {
				groups[id] = group
			}
		}
		if len(groups) > 0 {
			group := groups[o.elect(groups, voters)]
			return o.host(only(voters, func(v *voter) bool { return slices.Contains(group, v) }))
		}
	}
	return verdict{}
}

// agreeing returns a group that shares a value of each attribute, from one on. It
// tries every combination of the anchor's values, the most neglected first, except
// that no value is tried after one that the whole field accepts.
func (o *oracle) agreeing(attribute int, id datacenter.ID, field, all []*voter) []*voter {
	if attribute == len(field[0].values) {
		return o.group(id, field, all)
	}
	for _, value := range slices.SortedStableFunc(slices.Values(field[0].values[attribute]), o.pool.popularity.byNeglect) {
		accepts := func(v *voter) bool { return slices.Contains(v.values[attribute], value) }
		willing := only(field, accepts)
		if group := o.agreeing(attribute+1, id, willing, only(all, accepts)); group != nil || len(willing) == len(field) {
			return group
		}
	}
	return nil
}

// group returns field[0] and the best of field to play with it, if any are worth it.
func (o *oracle) group(id datacenter.ID, field, all []*voter) []*voter {
	size := o.pool.rules.Lineup.Size()
	if locals := only(field, func(v *voter) bool { return v.home == id }); len(locals) >= size && locals[0] == field[0] {
		return locals[:size]
	}
	slices.SortStableFunc(field[1:], func(a, b *voter) int { return cmp.Compare(o.pool.preference(b, id), o.pool.preference(a, id)) })
	var homes []datacenter.ID
	for _, v := range field {
		if !slices.Contains(homes, v.queuesAt()) {
			homes = append(homes, v.queuesAt())
		}
	}

	// Try every number of the keenest from every home.
	var best []*voter
	most := cost(-1)
	var try func(homes []datacenter.ID, group []*voter, surplus cost)
	try = func(homes []datacenter.ID, group []*voter, surplus cost) {
		if len(homes) == 0 {
			if len(group) == size && slices.Contains(group, field[0]) && surplus > most {
				best, most = group, surplus
			}
			return
		}
		home, others := homes[len(homes)-1], homes[:len(homes)-1]
		try(others, group, surplus)
		waiting := len(only(all, func(v *voter) bool { return v.home == home }))
		var stake cost
		for n, v := range only(field, func(v *voter) bool { return v.queuesAt() == home }) {
			if len(group) < size {
				group, surplus, stake = append(slices.Clip(group), v), surplus+o.slack(v, id), stake+v.stake
				try(others, group, surplus+o.pool.waitSaved(stake, n+1, waiting))
			}
		}
	}
	try(homes, nil, 0)
	return best
}

func (o *oracle) slack(v *voter, id datacenter.ID) cost {
	slack := v.expected + v.allowance - cost(v.costs[id])
	if v.inOthers && !v.takesAny {
		slack -= o.pool.setback(v)
	}
	return slack
}

// elect is the queue's runoff, among the datacenters that have a group.
func (o *oracle) elect(groups map[datacenter.ID][]*voter, all []*voter) datacenter.ID {
	standing := o.usable()
	voters := only(all, func(v *voter) bool {
		return slices.ContainsFunc(standing, func(id datacenter.ID) bool { return slices.Contains(groups[id], v) })
	})
	for {
		votes := map[datacenter.ID]int{}
		for _, v := range voters {
			votes[choice(v.costs, standing, v.limit)]++
		}
		wanted := choice(voters[0].costs, standing, voters[0].limit)
		if groups[wanted] != nil && votes[wanted] >= o.pool.rules.Lineup.Size() {
			return wanted
		}
		weak := only(standing, func(id datacenter.ID) bool { return groups[id] == nil })
		if len(weak) == 0 {
			weak = standing
		}
		standing = except(standing, last(weak, votes))
	}
}

func (o *oracle) host(group []*voter) verdict {
	v, least := verdict{}, -1
	for _, member := range group {
		v.tickets = append(v.tickets, member.Ticket)
	}
	for _, id := range o.usable() {
		total, within := 0, true
		for _, t := range v.tickets {
			total, within = total+int(costsOf(o.pool.rules, t.Pings)[id]), within && t.Pings[id] <= o.pool.rules.MaxPing
		}
		if within && (least < 0 || total < least) {
			v.host, least = id, total
		}
	}
	return v
}

// standingOracle is the standing runoff over steady traffic, for tickets that could
// meet a share of the players.
func standingOracle(r *Rules, arrivals []Arrival, seconds, share float64, standing []datacenter.ID) []datacenter.ID {
	for len(standing) > 1 {
		loss, votes, all := map[datacenter.ID]cost{}, map[datacenter.ID]int{}, 0
		for _, a := range arrivals {
			costs := costsOf(r, a.Pings)
			first := choice(costs, standing, reachable)
			votes[first], all = votes[first]+a.Seats, all+a.Seats
			if second := choice(costs, except(standing, first), reachable); second != nowhere {
				loss[first] += cost(a.Seats) * cost(costs[second]-costs[first])
			} else {
				loss[first] += cost(a.Seats) * costOf(100+r.MsPerSecond*r.Timeout.Seconds())
			}
		}
		merit := map[datacenter.ID]float64{}
		for _, id := range standing {
			fill, timeout := r.fill(share*float64(votes[id])/seconds).Seconds(), r.Timeout.Seconds()
			waiting := max(r.MsPerSecond, 100*fill/timeout/timeout) * float64(r.Lineup.Size()-1) / 2
			part := min(1, 0.5+0.5*float64(votes[id])/float64(all)/0.07)
			merit[id] = share * loss[id].milliseconds() / seconds / (part * waiting)
		}
		weakest := last(standing, merit)
		if merit[weakest] >= 1 {
			break
		}
		standing = except(standing, weakest)
	}
	return standing
}
