package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// A proposal is a group that could play: a legal lineup, whose surplus is not negative.
type proposal struct {
	voters []*voter // the anchor first; empty for no proposal
	lineup lineup.Lineup
}

// propose keeps the group that build last found.
func (p *Pool) propose(into *proposal) {
	into.voters, into.lineup = append(into.voters[:0], p.group...), p.builder.Lineup()
}

// gather looks for a group of anchor and younger voters to play at a datacenter.
func (p *Pool) gather(id datacenter.ID, anchor *voter, younger []*voter) bool {
	p.work += 2 * len(younger)
	p.locals = append(p.locals[:0], anchor)
	locals, seats := anchor.size, anchor.size
	for _, v := range younger {
		if anchor.accepts(v) {
			if seats += v.size; v.home == id {
				p.locals, locals = append(p.locals, v), locals+v.size
			}
		}
	}

	// Those who are at home give up nothing, so they need not be weighed. They go
	// first, in their order, unless visitors would make their match a fuller one.
	switch fewest := p.rules.Lineup.Fewest(p.now, &anchor.Party); {
	case seats < fewest:
		return false
	case anchor.home != id || locals < fewest:
		return p.gatherWidely(id, anchor)
	case locals == seats:
		return p.build(p.locals)
	case locals >= p.rules.Lineup.Size():
		return p.build(p.locals) || p.gatherWidely(id, anchor)
	default:
		return p.gatherWidely(id, anchor) || p.build(p.locals)
	}
}

// gatherWidely looks among all the younger voters, visitors included.
func (p *Pool) gatherWidely(id datacenter.ID, anchor *voter) bool {
	if len(p.ranked) == 0 {
		p.rank(id)
		p.field = append(p.field[:0], p.ranked...)
		// If all accept one another, the best group of all bounds each anchor's.
		p.noSurplus = !p.rules.splitsPool() && p.rules.Lineup.MinPlayers == 0 && p.pick(id, p.field, false) == 0
	}
	if anchor.blocker = lineup.None; p.noSurplus {
		return false
	}
	p.work += 4 * len(p.ranked)
	p.field = append(p.field[:0], anchor)
	for _, v := range p.ranked {
		if anchor.accepts(v) && anchor.before(v.Ticket) {
			p.field = append(p.field, v)
		}
	}
	field, best := p.field, p.pick(id, p.field, true)
	if best == 0 {
		return false
	}

	// A lineup may need others than the best group, for their roles or their skill.
	// If those cost too much ping, it is offered fewer of them, and then none.
	for _, spares := range slices.Compact([]int{len(field) - best, (len(field) - best) / 3, 0}) {
		if !p.build(field[:best+spares]) {
			return false
		}
		if p.surplus(id, p.group) >= 0 {
			return true
		}
	}
	return false
}

// accepts reports whether u is within v's window, and not of a circle closed to it.
func (v *voter) accepts(u *voter) bool {
	return v.inRange(u) && v.inLeague(u) && (v.circle == u.circle || !v.closed && !u.closed)
}

func (v *voter) inRange(u *voter) bool {
	return v.window.MinSkill <= u.skill && u.skill <= v.window.MaxSkill
}

func (v *voter) inLeague(u *voter) bool {
	return v.window.MinLeague <= u.league && u.league <= v.window.MaxLeague
}

// build seeks a legal lineup of field[0] and others of field, and leaves its
// voters in p.group.
func (p *Pool) build(field []*voter) bool {
	anchor := field[0]
	if len(field) > p.rules.Lineup.Size() {
		list := p.builder.Shortlist(p.now, anchor.window, &anchor.Party)
		p.listed = append(p.listed[:0], anchor)
		for _, v := range field[1:] {
			if list.Offer(&v.Party) {
				p.listed = append(p.listed, v)
			}
		}
		p.work += 10 * len(field)
		field = p.listed
	}
	p.parties = p.parties[:0]
	for _, v := range field {
		p.parties = append(p.parties, &v.Party)
	}
	var chosen []int
	chosen, anchor.blocker = p.builder.Build(p.now, anchor.window, p.parties)
	p.work += 10*len(field) + 8*p.builder.Steps()
	p.group = p.group[:0]
	for _, i := range chosen {
		p.group = append(p.group, field[i])
	}
	return anchor.blocker == lineup.None
}
