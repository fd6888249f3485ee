package lineup

import (
	"math"
	"slices"
)

// upTo returns the rules without those that are blamed after the last.
func (r *Rules) upTo(last Blocker) *Rules {
	relaxed, lifted := *r, func(rule Blocker) bool { return rule.Compare(last) > 0 }
	if lifted(Attributes) {
		relaxed.Attributes = nil
	}
	if lifted(League) {
		relaxed.Leagues = nil
	}
	if lifted(SkillRange) {
		relaxed.Skill = nil
	} else if lifted(TeamGap) && r.Skill != nil {
		relaxed.Skill = new(*r.Skill)
		relaxed.Skill.TeamGap, relaxed.Skill.MaxTeamGap = 0, math.Inf(1)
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
func (r *Rules) partiesUpTo(last Blocker, parties []*Party, own int) (relaxed []*Party, place int) {
	keepsLists, keepsSizes := Avoid.Compare(last) <= 0, PartySizes.Compare(last) <= 0
	if Side.Compare(last) <= 0 {
		return parties, own
	}
	relaxed = make([]*Party, 0, len(parties))
	for i, p := range parties {
		if i == own {
			place = len(relaxed)
		}
		switch {
		case p.Sides == 0 && (keepsSizes || p.Seats() == 1) && (keepsLists || !p.hasAvoidList()):
			relaxed = append(relaxed, p)
		case keepsSizes:
			relaxed = append(relaxed, &Party{Arrived: p.Arrived, Players: p.Players, EmptySeats: p.EmptySeats})
		default:
			relaxed = r.appendSolos(relaxed, p, keepsLists)
		}
	}
	return relaxed, place
}

// appendSolos splits a party into one for each seat, with the skill and league of the whole.
func (r *Rules) appendSolos(parties []*Party, p *Party, keepsLists bool) []*Party {
	type solo struct {
		party  Party
		player [1]Player
		traits Traits
	}
	solos, skill, league := make([]solo, p.Seats()), r.SkillOf(p), p.League()
	for i := range solos {
		s, player := &solos[i], &p.Players[i%len(p.Players)]
		s.traits, s.player[0] = *player.traits(), Player{player.ID, skill, &s.traits}
		if s.traits.League = league; !keepsLists {
			s.traits.Avoid = nil
		}
		s.party = Party{Arrived: p.Arrived, Players: s.player[:]}
		parties = append(parties, &s.party)
	}
	return parties
}

func (p *Party) hasAvoidList() bool {
	return slices.ContainsFunc(p.Players, func(player Player) bool { return len(player.traits().Avoid) > 0 })
}
