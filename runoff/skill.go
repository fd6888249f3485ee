package runoff

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// Where skill has a price, a ticket's home is a band of skill as well as a
// datacenter. A narrow band makes a close match, and a wide one a quick and near one.

const (
	// finestBandMs is the price of the narrowest band that is worth waiting for.
	finestBandMs = 2.0
	// An anchor looks so many bands from its own skill, as it may be at the edge of
	// its match. Those within so many of a match's mean could have played in it.
	windowBands  = 2.5
	companyBands = 1.5
	// surveyBands is how near in skill two anchors are, if they fail alike.
	surveyBands = 0.75
)

// finestBand returns the points of skill within which tickets count as alike.
func (r *Rules) finestBand() float64 { return r.skillWorth(costOf(finestBandMs)) }

// farthestOpponent returns how far from a ticket's skill the gap between teams lets
// another's be. Only in a team of one can no teammate make up for it.
func (r *Rules) farthestOpponent() float64 {
	if l := &r.Lineup; l.Skill != nil && l.LargestTeam() == 1 && l.TeamCount() > 1 {
		return l.Skill.MaxTeamGap
	}
	return math.Inf(1)
}

// widestBand returns the limit on how far from a ticket's skill another's may be.
func (r *Rules) widestBand() float64 {
	return min(max(r.Lineup.Skill.Range, r.Lineup.Skill.MaxRange), r.farthestOpponent())
}

// bestBand returns the prospect whose ping, wait and distance in skill cost least
// together. Other rules leave the ticket a share of the players, and its leagues
// another.
func (p *Pool) bestBand(t *Ticket, share, flexible, inLeague float64) prospect {
	f, r, skill := p.forecast, p.rules, p.rules.skillOf(t)
	best, least := prospect{home: p.homeOf(t, nil)}, math.Inf(1)
	for band, worse := r.widestBand(), 0; worse < 3; band /= math.Sqrt2 {
		inBand, distance := f.SkillShare(skill, band)
		next := p.prospectAmong(t, share*min(inLeague, inBand), flexible)
		if next.tier == nil {
			break
		}
		// The mean of a match includes the ticket's own skill.
		next.band, next.distance = band, distance*(1-1/float64(r.Lineup.Size()))
		stake, _ := f.Stake(0, f.Fill(next.rate))
		ms := stake + (cost(t.costs()[next.home]) + r.skillCost(next.distance)).milliseconds()
		worse++
		if ms < least {
			best, least, worse = next, ms, 0
		}
		if band/math.Sqrt2 < r.finestBand() {
			break
		}
	}
	return best
}

// narrowWindow keeps an anchor from searching among skills that it would not pay for.
func (p *Pool) narrowWindow(v *voter) {
	if r := p.rules; r.pricesSkill() && !v.takesAny {
		reach := min(r.widestBand(), windowBands*v.band+2*r.skillWorth(v.allowance))
		v.window.MinSkill, v.window.MaxSkill = v.skill-reach, v.skill+reach
	}
}

// A survey is what a search has found of the groups around some skill.
type survey struct {
	of      *voter // the anchor that it was made for
	hopeful bool
}

// gatherBySkill is gatherWidely for a pool that prices skill. Most attempts fail, and
// anchors of like skill fail alike. So the first of them looks for any group at all,
// and if there is none the rest are not tried.
func (p *Pool) gatherBySkill(id datacenter.ID, anchor *voter) int {
	anchor.blocker = lineup.None
	ordinary := anchor.allowance == 0 && !anchor.takesAny && !p.narrowing.needed && !p.attempt.exhaustive
	alike := slices.IndexFunc(p.surveys, func(s survey) bool {
		return math.Abs(s.of.skill-anchor.skill) <= surveyBands*s.of.band && s.of.circle == anchor.circle && s.of.league == anchor.league
	})
	p.work += 2 * len(p.surveys)
	if ordinary && alike >= 0 && !p.surveys[alike].hopeful {
		return 0
	}
	p.rankBySkill(id, anchor)
	if ordinary && alike < 0 {
		// The anchor takes its place by rank, in a copy that pick may reorder.
		noBetter := func(v *voter) bool { return p.preference(v, id) <= p.preference(anchor, id) }
		place := slices.IndexFunc(p.field[1:], noBetter)
		if place < 0 {
			place = len(p.field) - 1
		}
		p.closest = slices.Insert(append(p.closest[:0], p.field[1:]...), place, anchor)
		if p.surveys = append(p.surveys, survey{anchor, p.pick(id, p.closest, false) > 0}); !p.surveys[len(p.surveys)-1].hopeful {
			return 0
		}
	}
	return p.pick(id, p.field, true)
}

// rankBySkill puts in p.field the anchor and the younger voters that suit it, ranked
// for a match near its skill. What each would pay depends on the match's mean, which
// depends on who plays. So it ranks them around the anchor, and again around the
// mean of the best.
func (p *Pool) rankBySkill(id datacenter.ID, anchor *voter) {
	suited := p.ranked[:0]
	for _, v := range p.search.voters[p.search.next+1:] {
		if p.suits(anchor, v) {
			suited = append(suited, v)
		}
	}
	p.work += 4 * len(p.search.voters)
	p.meanSkill = anchor.skill
	p.field = p.rank(append(p.field[:0], anchor), suited, id)
	best, seats := 0, 0
	for ; best < len(p.field) && seats < p.rules.Lineup.Size(); best++ {
		seats += p.field[best].size
	}
	p.meanSkill = meanSkill(p.field[:best])
	p.field, p.ranked = p.rank(p.field[:1], suited, id), suited[:0]
}

func meanSkill(group []*voter) float64 {
	total, seats := 0.0, 0
	for _, v := range group {
		total, seats = total+v.skill*float64(v.size), seats+v.size
	}
	return total / float64(seats)
}
