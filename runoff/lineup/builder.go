package lineup

import (
	"slices"
	"time"
)

// A Builder searches for lineups under one set of rules. It keeps its working
// memory between searches, and is not safe for concurrent use.
//
// A search has three steps: filter and rank the candidates, choose a set of them,
// and divide that set into teams. If it will not divide, the next set is tried.
type Builder struct {
	rules     *Rules
	shortlist Shortlist

	parties []*Party
	result  []int
	simple  bool // the result is the first Size parties, all solo

	candidates []candidate
	ranked     []*candidate
	takers     []taker
	sizes      []int // how many candidates have each
	skills     []float64
	conflicts  []conflict
	byPlayer   map[string]*candidate

	search search
}

// NewBuilder returns a Builder for r, which must not change afterwards.
func NewBuilder(r *Rules) *Builder { return &Builder{rules: r} }

// Build searches for a lineup of parties[0], the anchor, and others of parties,
// which come oldest first. It returns the indexes of those chosen in ascending
// order, valid until the next search, or else the rule that blocks.
//
// The window is the anchor's. It binds a match only if the anchor is its oldest
// party, so under a skill or league rule older parties are ignored.
func (b *Builder) Build(now time.Duration, w Window, parties []*Party) ([]int, Blocker) {
	r := b.rules
	b.search.steps = 0
	b.parties, b.result = parties[:min(len(parties), r.Candidates())], b.result[:0]
	if b.simple = r.Plain() && leadsWithSolos(parties, r.Size()); b.simple {
		for i := range r.Size() {
			b.result = append(b.result, i)
		}
		return b.result, None
	}

	blocker := b.filter(now, w, b.parties)
	if blocker != None {
		return nil, blocker
	}
	fewest := r.Fewest(now, parties[0])
	if fewest == r.Size() && b.gapUnreachable() {
		return nil, TeamGap
	}
	b.rank(func(c *candidate) float64 { return r.cost(now, &b.candidates[0], c) })
	b.findConflicts()
	blocker = b.search.run(r, b.ranked, b.conflicts, fewest)
	if blocker != None && b.search.cutShort {
		// An awkward early choice may have used up the search. Try the easy ones first.
		b.rank(b.difficulty)
		blocker = b.search.run(r, b.ranked, b.conflicts, fewest)
	}
	if blocker != None {
		return nil, blocker
	}
	for _, c := range b.search.chosen {
		b.result = append(b.result, c.index)
	}
	slices.Sort(b.result)
	return b.result, None
}

// Steps returns the work done by the last search, in units of 10 to 20 ns.
// It is the same on every machine.
func (b *Builder) Steps() int { return 2*len(b.parties) + b.search.steps }

func leadsWithSolos(parties []*Party, n int) bool {
	return len(parties) >= n && !slices.ContainsFunc(parties[:n], func(p *Party) bool {
		return len(p.Players) > 1 || len(p.Players[0].traits().Avoid) > 0
	})
}

// Lineup returns the teams of the last search, which must have succeeded.
func (b *Builder) Lineup() Lineup {
	shape := shape{b.rules.Size(), b.rules.Teams}
	if !b.simple {
		shape = b.search.packer.shape
	}
	seats, teams := make([]Seat, shape.players), make([][]Seat, shape.teams)
	for t := range teams {
		size := shape.size(t)
		teams[t], seats = seats[:0:size], seats[size:]
	}
	seat := func(p *Party, team int) {
		for i := range p.Players {
			teams[team] = append(teams[team], Seat{Player: &p.Players[i]})
		}
	}

	if b.simple {
		for i, p := range b.parties[:shape.players] {
			seat(p, i%shape.teams)
		}
		return Lineup{teams}
	}
	chosen := b.search.chosen
	slices.SortFunc(chosen, func(x, y *candidate) int { return x.index - y.index })
	for _, c := range chosen {
		seat(c.party, c.team)
	}
	if b.rules.Roles != nil {
		for t, team := range teams {
			b.search.divider.assignRoles(chosen, t, team)
		}
	}
	return Lineup{teams}
}
