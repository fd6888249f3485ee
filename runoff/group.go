package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

const (
	// A search tries every anchor until it has done this much work, and then
	// only the heads of lanes, for as much again. Small pools are searched in
	// full, and a hard one cannot hold the others up.
	thorough = stint / 4
	// retries is how often a lineup that costs too much ping is sought again
	// without its least willing member.
	retries = 3
)

// A proposal is a group that could play: a legal lineup, worth its ping.
type proposal struct {
	voters []*voter // the anchor first; empty for no proposal
	lineup lineup.Lineup
}

// scratch is memory that searches reuse.
type scratch struct {
	ballot                    []datacenter.ID
	ranked, field, listed     []*voter
	group, electorate, choice []*voter
	parties                   []*lineup.Party
	homes                     []homeTally
	rivals                    []datacenter.ID
	count                     count
}

// search finds a roll's proposal with the oldest anchor. An anchor is the oldest
// ticket of its group, and only those that a change could have helped are tried.
func (p *Pool) search(id datacenter.ID) bool {
	r := &p.rolls[id]
	p.ranked = p.ranked[:0]
	start, younger := p.work, r.seats
	for i, anchor := range r.voters {
		if younger < p.rules.fewest() || p.work-start > 2*thorough {
			break
		}
		younger -= anchor.size
		if !r.change.meets(anchor.window) && anchor.widened <= r.searched {
			continue
		}
		if p.work-start > thorough && anchor.prev != nil {
			continue
		}
		if p.gather(id, anchor, r.voters[i+1:]) {
			p.propose(&r.proposal)
			return true
		}
		r.blocker = anchor.blocker
	}
	r.change, r.searched = patch{}, p.tick
	return false
}

// propose keeps the group that build last found.
func (p *Pool) propose(into *proposal) {
	into.voters, into.lineup = append(into.voters[:0], p.group...), p.builder.Lineup()
}

// gather looks for a group of anchor and younger voters to play at a datacenter.
func (p *Pool) gather(id datacenter.ID, anchor *voter, younger []*voter) bool {
	p.work += 2 * len(younger)
	locals, localSeats, seats := append(p.field[:0], anchor), anchor.size, anchor.size
	for _, v := range younger {
		if anchor.accepts(v) {
			if seats += v.size; v.home == id {
				locals, localSeats = append(locals, v), localSeats+v.size
			}
		}
	}
	p.field = locals
	if seats < p.rules.Lineup.Fewest(p.now, &anchor.Party) {
		return false
	}

	// Those who are at home give up nothing, so they go first, in their order.
	atHome, full := anchor.home == id, localSeats >= p.rules.Lineup.Size()
	if atHome && localSeats == seats {
		return p.build(locals)
	}
	if atHome && full && p.build(locals) || p.gatherWidely(id, anchor) {
		return true
	}
	if !atHome || full || localSeats < p.rules.Lineup.Fewest(p.now, &anchor.Party) {
		return false
	}
	return p.build(locals)
}

// gatherWidely looks among all the younger voters, keenest first.
func (p *Pool) gatherWidely(id datacenter.ID, anchor *voter) bool {
	if len(p.ranked) == 0 {
		p.rank(id)
	}
	p.work += 4 * len(p.ranked)
	field, seats, keenest := append(p.choice[:0], anchor), anchor.size, 1
	for _, v := range p.ranked {
		if anchor.accepts(v) && anchor.before(v.Ticket) {
			field = append(field, v)
			if seats+v.size <= p.rules.Lineup.Size() && keenest == len(field)-1 {
				seats, keenest = seats+v.size, len(field)
			}
		}
	}
	p.choice = field
	if p.surplus(id, field[:keenest]) < 0 {
		anchor.blocker = lineup.None
		return false
	}
	for range retries {
		if !p.build(field) {
			return false
		}
		if p.surplus(id, p.group) >= 0 {
			return true
		}
		field = field[:max(1, slices.Index(field, p.group[len(p.group)-1]))]
	}
	return false
}

// accepts reports whether v is within the anchor's window.
func (anchor *voter) accepts(v *voter) bool {
	w := &anchor.window
	return w.MinSkill <= v.skill && v.skill <= w.MaxSkill && w.MinLeague <= v.league && v.league <= w.MaxLeague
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
	p.work += 100 * len(field)
	var chosen []int
	chosen, anchor.blocker = p.builder.Build(p.now, anchor.window, p.parties)
	p.group = p.group[:0]
	for _, i := range chosen {
		p.group = append(p.group, field[i])
	}
	return anchor.blocker == lineup.None
}
