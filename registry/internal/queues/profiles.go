package queues

import (
	"math"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Profiles returns those of a match's players that are not empty. Their tickets must still be waiting.
func (q *Queue) Profiles(m *model.Match) (profiles []ledger.Profile) {
	for _, team := range m.Teams {
		for _, seat := range team {
			if p := q.profile(seat.Player, m); !p.IsEmpty() {
				if profiles == nil {
					profiles = make([]ledger.Profile, 0, len(m.Teams)*len(team))
				}
				profiles = append(profiles, p)
			}
		}
	}
	return profiles
}

func (q *Queue) profile(player string, m *model.Match) ledger.Profile {
	t, p := q.shard.ledger.TicketOf(player), ledger.Profile{Player: player}
	member := t.Member(player)
	for _, other := range t.Also() {
		if strings.EqualFold(other.Queue, q.Name) {
			member.Skill = other.Strengths[t.Index(player)].Skill
		}
	}
	if !math.IsNaN(member.Skill) {
		p.Skill = new(member.Skill)
	}
	for _, a := range m.Attributes {
		if a.IsHidden() { // which is the whole party's
			p.Attributes = append(p.Attributes, a)
		}
	}
	if member.Details == nil {
		return p
	}
	p.Data = member.Details.Data
	for _, a := range member.Details.Attributes {
		if a.IsHidden() {
			continue
		}
		played := slices.IndexFunc(m.Attributes, func(other model.Attribute) bool { return text.Same(other.Name, a.Name) })
		choices := api.Choices(a.Value)
		accepts := func(choice string) bool {
			return choice == model.AnyValue || text.Same(choice, m.Attributes[played].Value)
		}
		if played >= 0 && (len(choices) > 1 || a.Value == model.AnyValue) && slices.ContainsFunc(choices, accepts) {
			a.Value = m.Attributes[played].Value
		}
		p.Attributes = append(p.Attributes, a)
	}
	return p
}
