package lineup

import (
	"math"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// upTo returns the rules without those that are blamed after the last.
func (r *Rules) upTo(last Blocker) *Rules {
	relaxed, lifted := *r, func(rule Blocker) bool { return rule > last }
	relaxed.Set = r.UpTo(min(last, Avoid).Rule())
	if lifted(TeamGap) {
		relaxed.TeamGap = rules.Fixed(math.Inf(1))
	}
	if lifted(Roles) {
		relaxed.Roles = nil
	}
	if lifted(LikeParties) {
		relaxed.LikePartiesFor = 0
	}
	return &relaxed
}

// partiesUpTo does the same for the rules that parties bring with them, and returns
// the new place of the one at own.
func (r *Rules) partiesUpTo(now time.Duration, last Blocker, parties []*rules.Party, own int) (relaxed []*rules.Party, place int) {
	keepsLists, keepsSizes := Avoid <= last, PartySizes <= last
	if Side <= last {
		return parties, own
	}
	relaxed = make([]*rules.Party, 0, len(parties))
	for i, p := range parties {
		if i == own {
			place = len(relaxed)
		}
		switch {
		case p.Sides == 0 && (keepsSizes || p.Seats() == 1) && (keepsLists || !r.Apart.Binds(now, p)):
			relaxed = append(relaxed, p)
		case keepsSizes:
			relaxed = append(relaxed, &rules.Party{Arrived: p.Arrived, Players: p.Players, EmptySeats: p.EmptySeats})
		default:
			relaxed = r.appendSolos(relaxed, p, keepsLists)
		}
	}
	return relaxed, place
}

// appendSolos splits a party into one for each seat, with the numbers of the whole.
func (r *Rules) appendSolos(parties []*rules.Party, p *rules.Party, keepsLists bool) []*rules.Party {
	type solo struct {
		party  rules.Party
		player [1]rules.Player
		traits rules.Traits
	}
	solos, skill, whole := make([]solo, p.Seats()), r.SkillOf(p), rules.Traits{}
	for i := range r.Near {
		switch n := &r.Near[i]; {
		case n.Number == rules.League:
			whole.League = int(n.Of(p))
		case n.Number >= rules.FirstOwn:
			whole.Numbers = append(whole.Numbers, n.Of(p))
		}
	}
	for i := range solos {
		s, player := &solos[i], &p.Players[i%len(p.Players)]
		s.traits, s.player[0] = *player.Stated(), rules.Player{ID: player.ID, Skill: skill, Traits: &s.traits}
		if s.traits.League, s.traits.Numbers = whole.League, whole.Numbers; !keepsLists {
			s.traits.Avoid, s.traits.Met = nil, nil
		}
		s.party = rules.Party{Arrived: p.Arrived, Players: s.player[:]}
		parties = append(parties, &s.party)
	}
	return parties
}
