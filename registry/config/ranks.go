package config

import (
	"strings"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

const maxTiers = 100

type ranksTable struct {
	Start      setting     `toml:"start"`
	Win        setting     `toml:"win"`
	Placements setting     `toml:"placements"`
	Tiers      []tierTable `toml:"tier"`
}

type tierTable struct {
	Name setting `toml:"name"`
	From setting `toml:"from"`
}

func (t ranksTable) read(at place) *rating.Ranks {
	ranks := &rating.Ranks{
		Start:      at.integer("start", t.Start, 1000, 0, api.MaxPoints),
		Win:        at.integer("win", t.Win, 20, 1, 100),
		Placements: at.integer("placements", t.Placements, 5, 0, 100),
	}
	var names []string
	below := rating.Tier{From: -1} // the highest so far
	for i, at := range at.tables("tier", len(t.Tiers), 0, maxTiers) {
		written := t.Tiers[i]
		tier := rating.Tier{Name: at.text("name", written.Name), From: at.integer("from", written.From, below.From+1, 0, api.MaxPoints)}
		if strings.TrimSpace(tier.Name) == "" {
			at.faultf("name", "is required")
		}
		at.unique(tier.Name, names)
		switch {
		case i == 0 && tier.From > 0:
			at.faultf("from", "must be 0 in the lowest tier, which comes first, so that every rank has a tier")
		case i > 0 && !written.From.given:
			at.faultf("from", "is required")
		case tier.From <= below.From:
			at.faultf("from", "must be above that of %q (%d): tiers go from lowest to highest", below.Name, below.From)
		default:
			below = tier
		}
		ranks.Tiers, names = append(ranks.Tiers, tier), append(names, tier.Name)
	}
	return ranks
}
