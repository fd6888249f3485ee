package rules

import (
	"iter"
	"math"
	"slices"
	"time"
)

// A Game is a match under way, as a party that would join it finds it. That party is the anchor.
type Game struct {
	Everyone Party
	// Values has, for each of Set.Share, what the game itself says is played, or "" if that is left to its players. It may be nil.
	Values []string
}

func (g *Game) value(rule int) string {
	if rule < len(g.Values) {
		return g.Values[rule]
	}
	return ""
}

// Unwelcome returns the Share or Apart rule that keeps p from a game, or None.
func (s *Set) Unwelcome(now time.Duration, p *Party, g *Game) ID {
	for rule := range s.Share {
		if s.Share[rule].Limits(now-p.Arrived) && !g.agrees(rule, p) {
			return FirstShare + ID(rule)
		}
	}
	if s.Apart.Parts(now, p, &g.Everyone) {
		return Avoid
	}
	return s.Divides(now-p.Arrived, p)
}

// agrees lets a game's own value speak for its players, who may have come for an
// earlier one. Those who came by cross-play speak for themselves.
func (g *Game) agrees(rule int, p *Party) bool {
	value, empty := g.value(rule), len(g.Everyone.Players) == 0
	switch {
	case value == "":
	case p.Accepts(rule, value):
		return p.CrossPlay(rule) || !slices.ContainsFunc(g.Everyone.Players, func(other Player) bool {
			return other.Choice(rule).CrossPlay && !other.Accepts(rule, value)
		})
	case p.CrossPlay(rule):
	case empty || !p.Accepts(rule, ""): // those who name no value go only among their like
		return false
	}
	return empty || agree(rule, p, &g.Everyone)
}

// Beyond returns the Near rule, or the gap in ping, that keeps the anchor from a game of some parties, or None.
// A game is at its players' mean, or in their highest league. Those whose number is unknown do not count.
func (t *Terms) Beyond(g *Game, parties iter.Seq2[int, *Party]) ID {
	for i := range t.set.Near {
		n, within := &t.set.Near[i], t.Window.Spans[i]
		x, all := n.survey(&g.Everyone)
		if math.IsNaN(x) {
			continue
		}
		if n.Number == League {
			x = all.Hi
		}
		if !within.Has(x) || n.Mutual && t.missesAny(i, parties) {
			return FirstNear + ID(i)
		}
	}
	if t.gapes(&g.Everyone) {
		return PingGap
	}
	return None
}

func (t *Terms) missesAny(rule int, parties iter.Seq2[int, *Party]) bool {
	own := t.Reach(rule, t.Anchor)
	for _, p := range parties {
		if theirs := t.Reach(rule, p); !math.IsInf(theirs.at, 0) && own.Misses(theirs) {
			return true
		}
	}
	return false
}

// Played returns the value that a game would have under a rule with p in it,
// or "" if they differ. An empty game that names none takes p's favourite.
func (g *Game) Played(rule int, p *Party) string {
	if value := g.value(rule); value != "" {
		return value
	}
	for _, value := range Common(rule, p, &g.Everyone) {
		if value != "" {
			return value
		}
	}
	return ""
}

// Price returns the milliseconds that a studio's own wishes would cost each player of p in a game.
func (s *Set) Price(now time.Duration, p *Party, g *Game) (ms float64) {
	for i := range s.Near {
		if n := &s.Near[i]; n.Number >= FirstOwn && n.Wishes(now-p.Arrived) {
			if mean, _ := n.survey(&g.Everyone); !math.IsNaN(mean) {
				ms += n.Ms * math.Abs(n.Of(p)-mean)
			}
		}
	}
	for rule := range s.Share {
		if s.Share[rule].Wishes(now-p.Arrived) && !p.CrossPlay(rule) {
			ms += s.Share[rule].Ms * g.lacking(rule, p)
		}
	}
	return ms
}

// lacking returns the part of a game's players who do not accept the best shared of p's values.
func (g *Game) lacking(rule int, p *Party) float64 {
	values, players := Common(rule, p), g.Everyone.Players
	switch stated := g.value(rule); {
	case len(values) == 0 || values[0] == "" || slices.Contains(values, stated):
		return 0
	case stated != "":
		return 1
	}
	fewest := len(players)
	for _, value := range values {
		others := 0
		for i := range players {
			if !players[i].Accepts(rule, value) {
				others++
			}
		}
		fewest = min(fewest, others)
	}
	return float64(fewest) / float64(max(1, len(players)))
}
