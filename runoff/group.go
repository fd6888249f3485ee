package runoff

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// workPerStep converts the steps of a lineup.Builder to units of work.
const workPerStep = 8

// A proposal is a group that could play: a legal lineup, whose surplus is not negative.
type proposal struct {
	voters []*voter // the anchor first; empty for no proposal
	lineup lineup.Lineup
}

// propose keeps the group that an attempt last found.
func (p *Pool) propose(into *proposal) {
	into.voters, into.lineup = append(into.voters[:0], p.group...), p.builder.Lineup()
}

// An attempt looks for one anchor's group, by making a series of offers to the
// builder of lineups.
type attempt struct {
	anchor    *voter // nil between attempts
	id        datacenter.ID
	offers    []offer // those not yet finished
	offered   int     // how many of field have been offered to the builder; zero between offers
	building  bool    // all have, and it is at work
	narrowing bool    // it has other values of the attributes to try
	// exhaustive is set in a sweep. The builder then sees the closest in skill
	// first, and the rest page by page.
	exhaustive bool

	field []*voter          // of the present offer, anchor first
	list  *lineup.Shortlist // nil if the field needed none
	best  int               // how many of p.field make the group with the greatest surplus
}

// An offer is a choice of voters from which to build a lineup.
type offer uint8

const (
	// Those who are at home give up nothing, so they need not be weighed.
	offerLocals offer = iota
	// A lineup may need others than the best group, for their roles or their skill.
	// If those cost too much ping, it is offered fewer of them, and then none.
	offerAll
	offerThird
	offerBest
	// Where skill is priced, a lineup that the builder prefers is seldom the
	// cheapest, so it is offered the best group first and then more.
	offerBestFirst
	offerThirdMore
	offerAllLast
)

var (
	onlyLocals  = []offer{offerLocals}
	onlyWide    = []offer{offerAll, offerThird, offerBest}
	bestFirst   = []offer{offerBestFirst, offerThirdMore, offerAllLast}
	localsFirst = slices.Concat(onlyLocals, onlyWide)
	localsLast  = slices.Concat(onlyWide, onlyLocals)
)

// startAttempt begins to look for a group of anchor and younger voters to play at
// a datacenter.
func (p *Pool) startAttempt(id datacenter.ID, anchor *voter, younger []*voter, exhaustive bool) {
	p.attempt = attempt{anchor: anchor, id: id, exhaustive: exhaustive, narrowing: p.narrowing.needed}
	if p.attempt.narrowing {
		p.startNarrowing(anchor, younger, exhaustive)
	} else {
		p.planOffers(younger)
	}
}

// planOffers decides what to offer the builder of some younger voters.
func (p *Pool) planOffers(younger []*voter) {
	anchor, id := p.attempt.anchor, p.attempt.id
	p.work += 2 * len(younger)
	p.locals = append(p.locals[:0], anchor)
	locals, seats := anchor.size, anchor.size
	for _, v := range younger {
		if anchor.accepts(v) {
			seats += v.size
			if v.home == id {
				p.locals, locals = append(p.locals, v), locals+v.size
			}
		}
	}

	// The locals go first, in their order, unless visitors would make a fuller match.
	offers := localsLast
	switch fewest := p.rules.Lineup.Fewest(p.now, &anchor.Party); {
	case seats < fewest:
		return
	case p.rules.pricesSkill():
		offers = bestFirst
	case anchor.home != id || locals < fewest:
		offers = onlyWide
	case locals == seats:
		offers = onlyLocals
	case locals >= p.rules.Lineup.Size():
		offers = localsFirst
	}
	p.attempt.offers = offers
}

// resumeAttempt goes on with the attempt, if there is one, and leaves any group
// that it finds in p.group. If it overlooks candidates, a sweep is owed.
func (p *Pool) resumeAttempt(owed *sweep) (found, done bool) {
	a := &p.attempt
	for !found && (len(a.offers) > 0 || a.narrowing) {
		if p.overBudget() {
			return false, false
		}
		if len(a.offers) == 0 {
			p.narrow(owed)
			continue
		}
		if a.offered == 0 {
			p.makeOffer()
			continue
		}
		if !a.building && !p.resumeListing() || !p.resumeBuild() {
			return false, false
		}
		switch {
		case a.anchor.blocker == lineup.None:
			found = a.offers[0] == offerLocals || p.surplus(a.id, p.group) >= 0
			a.offers = a.offers[1:]
		case a.list != nil && a.exhaustive && a.list.NextPage():
			p.startListing()
		default:
			if a.list != nil && !a.exhaustive && a.list.Hides() {
				p.owe(owed)
			}
			a.giveUpOffer()
		}
	}
	a.anchor, a.offers, a.narrowing = nil, nil, false
	return found, true
}

// giveUpOffer drops an offer that has no lineup, and the narrower ones after it.
func (a *attempt) giveUpOffer() {
	a.offers = a.offers[1:]
	for len(a.offers) > 0 && (a.offers[0] == offerThird || a.offers[0] == offerBest) {
		a.offers = a.offers[1:]
	}
}

// makeOffer starts the builder on the attempt's next offer, or else drops it.
func (p *Pool) makeOffer() {
	a := &p.attempt
	field := p.locals
	switch a.offers[0] {
	case offerAll:
		if a.best = p.gatherWidely(a.id, a.anchor); a.best == 0 {
			a.giveUpOffer()
			return
		}
		field = p.field
	case offerBestFirst:
		if a.best = p.gatherBySkill(a.id, a.anchor); a.best == 0 {
			a.offers = nil
			return
		}
		field, a.field = p.field[:a.best], nil
	case offerAllLast:
		field = p.field
	case offerThird, offerThirdMore:
		field = p.field[:a.best+(len(p.field)-a.best)/3]
	case offerBest:
		field = p.field[:a.best]
	}
	if a.offers[0] > offerAll && len(field) == len(a.field) {
		a.offers = a.offers[1:]
		return
	}
	a.field, a.list = field, nil
	if a.exhaustive && p.rules.Lineup.Skill != nil {
		a.field = p.closestFirst(field)
	}
	if len(field) > p.rules.Lineup.Size() {
		a.list = p.builder.Shortlist(p.now, a.anchor.window, &a.anchor.Party)
	}
	p.startListing()
}

// gatherWidely puts in p.field all the younger voters that the anchor accepts,
// visitors included. The group with the greatest surplus comes first, and it
// returns that group's length, or zero if none is worth playing.
func (p *Pool) gatherWidely(id datacenter.ID, anchor *voter) int {
	if len(p.ranked) == 0 {
		p.ranked = p.rank(p.ranked, p.search.voters, id)
		p.field = append(p.field[:0], p.ranked...)
		// If all accept one another, the best group of all bounds each anchor's.
		p.noSurplus = !p.rules.splitsPool() && p.rules.Lineup.MinPlayers == 0 && p.pick(id, p.field, false) == 0
	}
	anchor.blocker = lineup.None
	if p.noSurplus {
		return 0
	}
	p.work += 4 * len(p.ranked)
	p.field = append(p.field[:0], anchor)
	for _, v := range p.ranked {
		if p.suits(anchor, v) && anchor.queued.before(v.queued) {
			p.field = append(p.field, v)
		}
	}
	return p.pick(id, p.field, true)
}

// closestFirst returns a field in order of distance from its anchor's skill.
func (p *Pool) closestFirst(field []*voter) []*voter {
	p.ranking, p.closest = p.ranking[:0], append(p.closest[:0], field[0])
	for i, v := range field[1:] {
		p.ranking = append(p.ranking, rankedVoter{-cost(1000 * math.Abs(v.skill-field[0].skill)), i + 1})
	}
	p.closest = p.appendRanked(p.closest, field)
	return p.closest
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

func (p *Pool) startListing() {
	a := &p.attempt
	p.listed, p.parties, a.offered = append(p.listed[:0], a.anchor), append(p.parties[:0], &a.anchor.Party), 1
}

// resumeListing picks the builder's candidates from the attempt's field. If it
// finishes it starts the builder, and reports true.
func (p *Pool) resumeListing() bool {
	a, r := &p.attempt, &p.rules.Lineup
	// Reading a player's traits takes much longer than the rest.
	perPlayer := 10
	if r.Roles != nil || len(r.Attributes) > 0 {
		perPlayer = 50
	}
	for ; a.offered < len(a.field) && (a.list == nil || !a.list.Full()); a.offered++ {
		if p.overBudget() {
			return false
		}
		v := a.field[a.offered]
		p.work += 2
		if len(a.field) > r.Candidates() && !a.anchor.accepts(v) {
			continue
		}
		p.work += perPlayer * v.size
		if a.list == nil || a.list.Offer(&v.Party) {
			p.listed, p.parties = append(p.listed, v), append(p.parties, &v.Party)
			p.work += perPlayer * v.size
		}
	}
	p.builder.Start(p.now, a.anchor.window, p.parties)
	p.work += workPerStep * p.builder.Steps()
	a.building = true
	return true
}

// resumeBuild reports whether the builder has finished. If so it sets the anchor's
// blocker, and leaves the lineup's voters in p.group.
func (p *Pool) resumeBuild() bool {
	a, before := &p.attempt, p.builder.Steps()
	done := p.builder.Resume(p.workLeft()/workPerStep + 1)
	p.work += workPerStep * (p.builder.Steps() - before)
	if !done {
		return false
	}
	chosen, blocker := p.builder.Result()
	if blocker == lineup.TooFew && a.list != nil {
		blocker = max(blocker, a.list.Blocker())
	}
	a.anchor.blocker, a.offered, a.building, p.group = blocker, 0, false, p.group[:0]
	for _, i := range chosen {
		p.group = append(p.group, p.listed[i])
	}
	return true
}
