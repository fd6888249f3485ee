package runoff

import (
	"math"
	"slices"
)

// Where skill has a price, a ticket's home is a band of skill as well as a
// datacenter. A narrow band makes a close match, and a wide one a quick and near one.

const (
	// finestBandMs is the price of the narrowest band that is worth waiting for.
	finestBandMs = 2.0
	// An anchor looks so many bands from its own skill, as it may be at the edge of
	// its match. Those within so many of a match's mean could have played in it.
	windowBands = 2.5
	peerBands   = 1.5
	// alikeBands is how near in skill two anchors are, if they fail alike.
	alikeBands = 0.75
)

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
		if band/math.Sqrt2 < r.skillWorth(costOf(finestBandMs)) {
			break
		}
	}
	return best
}

// narrowWindow keeps an anchor from searching among skills that it would not pay for.
func (r *Rules) narrowWindow(v *voter) {
	if r.pricesSkill() && !v.takesAny {
		reach := min(r.widestBand(), windowBands*v.band+2*r.skillWorth(v.allowance))
		v.window.MinSkill, v.window.MaxSkill = v.skill-reach, v.skill+reach
	}
}

// A bandResult is whether any group is worth playing around one anchor's skill.
type bandResult struct {
	of       *voter
	hasGroup bool
}

// gatherBySkill is gatherWidely for a pool that prices skill. Most attempts fail, and
// anchors of like skill fail alike. So the first of them looks for any group at all,
// and if there is none the rest are not tried.
func (f *finder) gatherBySkill(anchor *voter) int {
	ordinary := anchor.allowance == 0 && !anchor.takesAny && f.popularity == nil && !f.attempt.exhaustive
	alike := slices.IndexFunc(f.bandResults, func(s bandResult) bool {
		return math.Abs(s.of.skill-anchor.skill) <= alikeBands*s.of.band && s.of.attributeHash == anchor.attributeHash && s.of.league == anchor.league
	})
	f.work += 2 * len(f.bandResults)
	if ordinary && alike >= 0 && !f.bandResults[alike].hasGroup {
		return 0
	}
	f.rankBySkill(anchor)
	if ordinary && alike < 0 {
		// The anchor takes its place by rank, in a copy that pick may reorder.
		noBetter := func(v *voter) bool { return f.preference(v) <= f.preference(anchor) }
		place := slices.IndexFunc(f.field[1:], noBetter)
		if place < 0 {
			place = len(f.field) - 1
		}
		f.closest = slices.Insert(append(f.closest[:0], f.field[1:]...), place, anchor)
		if f.bandResults = append(f.bandResults, bandResult{anchor, f.pick(f.closest, false) > 0}); !f.bandResults[len(f.bandResults)-1].hasGroup {
			return 0
		}
	}
	return f.pick(f.field, true)
}

// rankBySkill puts in f.field the anchor and the younger voters that suit it, ranked
// for a match near its skill. What each would pay depends on the match's mean, which
// depends on who plays. So it ranks them around the anchor, and again around the
// mean of the best.
func (f *finder) rankBySkill(anchor *voter) {
	suited := f.ranked[:0]
	for _, v := range f.attempt.younger {
		if f.suits(anchor, v) {
			suited = append(suited, v)
		}
	}
	f.work += 4 * len(f.searched)
	f.meanSkill = anchor.skill
	f.field = f.rank(append(f.field[:0], anchor), suited, f.preference)
	best, seats := 0, 0
	for ; best < len(f.field) && seats < f.rules.Lineup.Size(); best++ {
		seats += f.field[best].size
	}
	f.meanSkill = meanSkill(f.field[:best])
	f.field, f.ranked = f.rank(f.field[:1], suited, f.preference), suited[:0]
}

func meanSkill(group []*voter) float64 {
	total, seats := 0.0, 0
	for _, v := range group {
		total, seats = total+v.skill*float64(v.size), seats+v.size
	}
	return total / float64(seats)
}
