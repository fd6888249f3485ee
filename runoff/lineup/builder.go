package lineup

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// A Builder searches for lineups under one set of rules. It keeps its working
// memory between searches, and is not safe for concurrent use.
//
// A search has three steps: filter and rank the candidates, choose a set of them,
// and divide that set into teams. If it will not divide, the next set is tried.
type Builder struct {
	rules     *Rules
	shortlist Shortlist

	terms   terms
	parties []*rules.Party
	result  []int
	simple  bool // the result is the first Size parties, all solo
	lot     lot
	draw    draw

	candidates []candidate
	ranked     []*candidate
	takers     []taker
	agreements []rules.Agreement
	reaches    []rules.Reach
	sizes      []int // how many candidates have each
	skills     []float64
	conflicts  []conflict
	byPlayer   map[string]*candidate

	stage     stage
	blocker   Blocker // once the stage is finished
	search    search
	assembler assembler
}

// A stage is one way of looking for a lineup. They are tried in this order.
type stage uint8

const (
	assembling     stage = iota // only for many teams
	preferredFirst              // a search in order of cost
	easiestFirst                // another, if that ran out of steps
	finished
)

// NewBuilder returns a Builder for r, which must not change afterwards.
func NewBuilder(r *Rules) *Builder { return &Builder{rules: r} }

// Build searches for a lineup of parties[0], the anchor, and others of parties,
// which come oldest first. It returns the indexes of those chosen in ascending
// order, valid until the next search, or else the rule that blocks.
//
// The window is the anchor's. It binds a match only if the anchor is its oldest
// party, so under rules that relax with its wait, older parties are ignored.
func (b *Builder) Build(now time.Duration, w rules.Window, parties []*rules.Party) ([]int, Blocker) {
	b.Start(now, w, parties)
	b.Resume(math.MaxInt / 2)
	return b.Result()
}

// Start begins the search that [Builder.Build] makes, for a caller that cannot
// wait for all of it. The parties must not change until it ends.
func (b *Builder) Start(now time.Duration, w rules.Window, parties []*rules.Party) {
	b.start(now, w, parties, 1)
}

// start begins a search for a lineup that has the first party, or the first two.
func (b *Builder) start(now time.Duration, w rules.Window, parties []*rules.Party, required int) {
	r, s := b.rules, &b.search
	s.steps, s.granted, s.work, s.individualFailures, s.required = 0, 0, 0, 0, required
	b.stage, b.blocker = finished, None
	b.parties, b.result = parties[:min(len(parties), r.Candidates())], b.result[:0]
	if b.lot = lotFor(now, parties[0]); r.sided() {
		b.draw = b.draw.drawn(r, r.TeamCount(), b.lot) // parties choose among places, so the search must know them
	}
	if b.simple = r.Plain() && r.leadsWithSolos(now, parties); b.simple {
		for i := range r.Size() {
			b.result = append(b.result, i)
		}
		return
	}
	b.terms = r.terms(now, &w, parties[0])
	if b.blocker = b.filter(now, b.parties); b.blocker != None {
		return
	}
	fewest := r.Fewest(now, parties[0])
	if fewest == r.Size() && b.gapUnreachable() {
		b.blocker = TeamGap
		return
	}
	b.rank(func(c *candidate) float64 { return r.cost(now, &b.candidates[0], c) })
	b.findConflicts()
	s.start(&b.terms, b.ranked, b.conflicts, fewest)
	b.stage = preferredFirst
	if r.manyTeams() {
		b.stage = assembling
		b.assembler.start(s)
	}
}

// Resume goes on with a search for about so many [Builder.Steps], and reports
// whether it has ended. Where it pauses makes no difference to the result.
func (b *Builder) Resume(steps int) bool {
	s := &b.search
	for until := s.spent() + steps; b.stage != finished && s.spent() < until; {
		switch {
		case b.stage == assembling:
			if !b.assembler.step() {
				b.endAssembly()
			}
		case !s.ended:
			s.run(until)
		case s.blocker != None && s.cutShort && b.stage == preferredFirst:
			// An awkward early choice may have used up the search. Try the easy ones first.
			b.stage = easiestFirst
			b.rank(b.difficulty)
			s.start(&b.terms, b.ranked, b.conflicts, s.fewest)
		default:
			b.finish(s.blocker)
		}
	}
	return b.stage == finished
}

// endAssembly leaves to a search the cases that whole teams cannot settle: a rule
// other than the gap is in the way, or the match may have teams that are short.
func (b *Builder) endAssembly() {
	a := &b.assembler
	switch enough, withinGap := a.teams >= a.enough, a.bands[0] != anySkill; {
	case enough && withinGap && a.balance():
		b.finish(None)
	case enough && !withinGap && b.search.fewest == b.rules.Size():
		b.finish(TeamGap)
	default:
		b.stage = preferredFirst
	}
}

func (b *Builder) finish(blocker Blocker) {
	b.stage, b.blocker = finished, blocker
	if blocker == None {
		for _, c := range b.search.chosen {
			b.result = append(b.result, c.index)
		}
		slices.Sort(b.result)
	}
}

// Result returns what [Builder.Build] would, for a search that has ended.
func (b *Builder) Result() ([]int, Blocker) { return b.result, b.blocker }

// Steps returns the work done by the last search, in units of 10 to 20 ns.
// It is the same on every machine.
func (b *Builder) Steps() int { return 2*len(b.parties) + b.search.spent() }

func (r *Rules) leadsWithSolos(now time.Duration, parties []*rules.Party) bool {
	n := r.Size()
	return len(parties) >= n && !slices.ContainsFunc(parties[:n], func(p *rules.Party) bool {
		return p.Seats() > 1 || p.Players[0].Traits != nil && r.Apart.Binds(now, p)
	})
}

// Lineup returns the teams of the last search, which must have succeeded. Those
// that are alike come in an order that is drawn by lot.
func (b *Builder) Lineup() Lineup {
	r, shape := b.rules, &b.search.shape
	if b.simple {
		shape.setEven(r, r.Size(), r.Teams)
	}
	places := len(shape.teams)
	if r.fillsLater() {
		places = r.TeamCount()
	}
	if !r.sided() {
		b.draw = b.draw.drawn(r, places, b.lot)
	}
	seats, teams := make([]Seat, shape.players+shape.blanks), make([][]Seat, places)
	for n, t := range shape.teams {
		teams[b.draw[n]], seats = seats[:0:t.room], seats[t.room:]
	}
	seat := func(p *rules.Party, team int) {
		for i := range p.Players {
			teams[b.draw[team]] = append(teams[b.draw[team]], Seat{Player: &p.Players[i]})
		}
	}

	if b.simple {
		for i, p := range b.parties[:shape.players] {
			seat(p, i%len(teams))
		}
		return Lineup{Teams: teams}
	}
	chosen := b.search.chosen
	slices.SortFunc(chosen, func(x, y *candidate) int { return x.index - y.index })
	for _, c := range chosen {
		seat(c.party, c.team)
	}
	if r.Roles != nil {
		for n := range shape.teams {
			b.search.divider.assignRoles(chosen, n, teams[b.draw[n]])
		}
	}
	if !r.Bots {
		return Lineup{Teams: teams}
	}
	return Lineup{teams, r.bots(chosen, b.draw, teams)}
}
