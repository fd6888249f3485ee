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
	decide := o.runoff
	if o.pool.rules.Policy == Classic {
		decide = o.classic
	}
	v := decide(now)
	o.waiting = slices.DeleteFunc(o.waiting, func(t *Ticket) bool { return slices.Contains(v.tickets, t) })
	return v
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
		for standing := o.usable(); choice(anchor.Pings, standing, r.MaxPing) != nowhere; {
			wanted, votes := choice(anchor.Pings, standing, r.MaxPing), map[datacenter.ID]int{}
			var agreed []*Ticket
			for j, t := range o.waiting {
				id := choice(t.Pings, standing, r.MaxPing)
				if votes[id] += t.seats(); id == wanted && j >= i {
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

// runoff is the default policy, for solo players with no further rules.
func (o *oracle) runoff(now time.Duration) verdict {
	var voters []*voter
	for _, t := range o.waiting {
		if terms, _ := o.pool.termsOf(t, now); terms.home != nowhere {
			voters = append(voters, &voter{Ticket: t, terms: terms})
		}
	}
	for i, anchor := range voters {
		groups := map[datacenter.ID][]*voter{}
		for _, id := range o.usable() {
			if anchor.Pings[id] > anchor.limit {
				continue
			}
			if group := o.group(id, only(voters[i:], func(v *voter) bool { return v.Pings[id] <= v.limit }), voters); group != nil {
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

// group returns field[0] and the best of field to play with it, if any are worth it.
func (o *oracle) group(id datacenter.ID, field, all []*voter) []*voter {
	size := o.pool.rules.Lineup.Size()
	if locals := only(field, func(v *voter) bool { return v.home == id }); len(locals) >= size && locals[0] == field[0] {
		return locals[:size]
	}
	slices.SortStableFunc(field[1:], func(a, b *voter) int { return cmp.Compare(b.preferenceFor(id), a.preferenceFor(id)) })
	var homes []datacenter.ID
	for _, v := range field {
		if !slices.Contains(homes, v.queuesAt()) {
			homes = append(homes, v.queuesAt())
		}
	}

	// Try every number of the keenest from every home.
	var best []*voter
	most := int64(-1)
	var try func(homes []datacenter.ID, group []*voter, surplus int64)
	try = func(homes []datacenter.ID, group []*voter, surplus int64) {
		if len(homes) == 0 {
			if len(group) == size && slices.Contains(group, field[0]) && surplus > most {
				best, most = group, surplus
			}
			return
		}
		home, others := homes[len(homes)-1], homes[:len(homes)-1]
		try(others, group, surplus)
		waiting := len(only(all, func(v *voter) bool { return v.home == home }))
		var stake int64
		for n, v := range only(field, func(v *voter) bool { return v.queuesAt() == home }) {
			if len(group) < size {
				group, surplus, stake = append(slices.Clip(group), v), surplus+v.slack(id), stake+v.stake
				try(others, group, surplus+o.pool.waitSaved(stake, n+1, waiting))
			}
		}
	}
	try(homes, nil, 0)
	return best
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
			votes[choice(v.Pings, standing, v.limit)]++
		}
		wanted := choice(voters[0].Pings, standing, voters[0].limit)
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
			total, within = total+int(t.Pings[id]), within && t.Pings[id] <= o.pool.rules.MaxPing
		}
		if within && (least < 0 || total < least) {
			v.host, least = id, total
		}
	}
	return v
}

// standingOracle is the standing runoff, for tickets that could meet a share of
// the players.
func standingOracle(r *Rules, arrivals []Arrival, seconds, share float64, standing []datacenter.ID) []datacenter.ID {
	for len(standing) > 1 {
		loss, votes := map[datacenter.ID]int64{}, map[datacenter.ID]int{}
		for _, a := range arrivals {
			first := choice(a.Pings, standing, r.MaxPing)
			votes[first] += a.Seats
			if second := choice(a.Pings, except(standing, first), r.MaxPing); second != nowhere {
				loss[first] += int64(a.Seats) * int64(a.Pings[second]-a.Pings[first])
			} else {
				loss[first] += int64(a.Seats) * (int64(100*datacenter.Millisecond) + price(r.Timeout, r.MsPerSecond))
			}
		}
		merit := map[datacenter.ID]float64{}
		for _, id := range standing {
			urgency := r.urgency(r.fill(share * float64(votes[id]) / seconds))
			merit[id] = share * (float64(loss[id]) / 10) / seconds / (urgency * float64(r.Lineup.Size()-1) / 2)
		}
		weakest := last(standing, merit)
		if merit[weakest] >= 0.75 {
			break
		}
		standing = except(standing, weakest)
	}
	return standing
}
