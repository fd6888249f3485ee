package lineup

import "time"

// A Builder searches for lineups under one set of rules. It keeps its working
// memory between searches, so one goroutine's pools of a queue can share it.
type Builder struct {
	rules   *Rules
	parties []*Party
	chosen  []int
	teams   []int
	sizes   []int
}

// NewBuilder returns a Builder for r, which must not change afterwards.
func NewBuilder(r *Rules) *Builder { return &Builder{rules: r, sizes: make([]int, r.Teams)} }

// Candidates returns how many parties a search looks at. It ignores any more.
func (r *Rules) Candidates() int { return max(64, 3*r.Size()) }

// Build searches for a lineup of parties[0], the anchor, and others of parties,
// which come in order of preference. It returns the indexes of those chosen in
// ascending order, valid until the next search, or else the rule that blocks.
func (b *Builder) Build(now time.Duration, w Window, parties []*Party) ([]int, Blocker) {
	b.parties, b.chosen, b.teams = parties, b.chosen[:0], b.teams[:0]
	clear(b.sizes)
	seated := 0
	for i, p := range parties {
		if !w.Contains(p) {
			continue
		}
		for t := range b.sizes {
			if b.sizes[t]+len(p.Players) <= b.rules.TeamSize {
				b.sizes[t] += len(p.Players)
				seated += len(p.Players)
				b.chosen, b.teams = append(b.chosen, i), append(b.teams, t)
				break
			}
		}
		if seated == b.rules.Size() {
			return b.chosen, None
		}
	}
	return nil, TooFew
}

// Lineup returns the teams of the last search, which must have succeeded.
func (b *Builder) Lineup() Lineup {
	teams := make([][]Seat, b.rules.Teams)
	for k, i := range b.chosen {
		for j := range b.parties[i].Players {
			teams[b.teams[k]] = append(teams[b.teams[k]], Seat{Player: &b.parties[i].Players[j]})
		}
	}
	return Lineup{Teams: teams}
}
