package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// savingWeight is how much of the waiting that a match should save is counted.
// Some of it would have been saved anyway, by a later match.
const savingWeight = 0.75

// A homeTally is the part of a group that shares a home.
type homeTally struct {
	home  datacenter.ID
	seats int
	stake int64
}

// surplus returns what a group gains by playing at a datacenter now, rather than
// each waiting for a match at home. The group plays if that is not negative.
//
// The players share their slack: one may pay more than it gains, up to its limit,
// if the others gain more than they pay.
func (p *Pool) surplus(id datacenter.ID, group []*voter) int64 {
	var surplus int64
	homes := p.homes[:0]
	for _, v := range group {
		surplus += int64(v.size) * v.slack(id)
		if v.open {
			continue
		}
		i := slices.IndexFunc(homes, func(h homeTally) bool { return h.home == v.home })
		if i < 0 {
			i, homes = len(homes), append(homes, homeTally{home: v.home})
		}
		homes[i].seats += v.size
		homes[i].stake += int64(v.size) * v.stake
	}
	for _, h := range homes {
		surplus += p.waitSaved(h.stake, h.seats, p.waitingAt(group[0], h.home))
	}
	p.homes = homes
	p.work += 10 * len(group)
	return surplus
}

// slack returns how much more ping a voter would allow than it has to a datacenter.
func (v *voter) slack(id datacenter.ID) int64 {
	return int64(v.Pings[v.home]) + v.allowance - int64(v.Pings[id])
}

// waitSaved returns the price of the waiting saved by taking some of the seats that
// wait at a home. The stake is that of all those taken.
//
// A home with k of N seats filled, where r arrive each second, will see
// k(N-k)/2r more seconds of waiting than an empty one. So it pays to take
// everyone from a home that has few, but taking one from a home that is nearly
// full does harm: the others must wait for another.
func (p *Pool) waitSaved(stake int64, taken, waiting int) int64 {
	n := p.rules.Lineup.Size()
	ahead := func(k int) int { return k % n * (n - k%n) }
	waiting = max(waiting, taken)
	return int64(savingWeight * float64(stake) * float64(ahead(waiting)-ahead(waiting-taken)) / float64(taken*max(1, n-1)))
}

// waitingAt returns the seats waiting at a home that the anchor could play with.
func (p *Pool) waitingAt(anchor *voter, home datacenter.ID) int {
	if home == nowhere {
		return 0
	}
	r := &p.rolls[home]
	if !p.rules.splitsPool() {
		return r.residents
	}
	seats, voters := 0, r.voters[:min(len(r.voters), maxPicked)]
	for _, v := range voters {
		if v.home == home && anchor.accepts(v) {
			seats += v.size
		}
	}
	p.work += 2 * len(voters)
	return seats
}

// queuesAt returns the home at which v would otherwise wait for a match. One that
// takes any match is not waiting for any home in particular.
func (v *voter) queuesAt() datacenter.ID {
	if v.open {
		return nowhere
	}
	return v.home
}
