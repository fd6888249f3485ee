package rules

import (
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// A Window is whom an anchor accepts at some instant.
type Window struct {
	Spans  [MaxNear]Span // for each of Set.Near. With none, the first has every number
	spans  int
	shares uint16 // those of Set.Share that limit its match, as bits
	hosted bool
	host   datacenter.ID // see At
	ladder *Ladder       // for the ranges of the others, if they are mutual
}

// Window returns whom anchor accepts now. A nil ladder is an empty one.
func (s *Set) Window(now time.Duration, anchor *Party, ladder *Ladder) (w Window) {
	w.Spans[0], w.spans, w.ladder = Span{math.Inf(-1), math.Inf(1)}, len(s.Near), ladder
	for i := range s.Near {
		n := &s.Near[i]
		x := n.Of(anchor)
		w.Spans[i] = n.around(x, n.reach(now, anchor, x, ladder))
	}
	for i := range s.Share {
		if s.Share[i].Limits(now - anchor.Arrived) {
			w.shares |= 1 << i
		}
	}
	return w
}

// Has reports whether a party's numbers are all within the window.
func (w *Window) Has(at *Point) bool {
	for i, s := range w.Spans[:w.spans] {
		if at[i] < s.Lo || at[i] > s.Hi {
			return false
		}
	}
	return true
}

// Shares reports whether one of Set.Share limits the anchor's match.
func (w *Window) Shares(rule int) bool { return w.shares&(1<<rule) != 0 }

// SharesFrom reports whether that rule or a later one does.
func (w *Window) SharesFrom(rule int) bool { return w.shares>>rule != 0 }

// Terms are the limits of a set as they bind one anchor's match at one instant.
type Terms struct {
	set    *Set
	Now    time.Duration
	Anchor *Party
	Window Window
}

// Terms takes the anchor's window, which its caller may have narrowed.
func (s *Set) Terms(now time.Duration, anchor *Party, w *Window) Terms {
	return Terms{s, now, anchor, *w}
}

// Outside returns the rule that keeps p from the anchor, or None. Apart is left to the caller.
func (t *Terms) Outside(p *Party) ID {
	if t.Window.shares != 0 {
		if rule := t.Window.differ(t.Anchor, p); rule != None {
			return rule
		}
		if rule := t.set.Divides(t.Now-t.Anchor.Arrived, p); rule != None {
			return rule
		}
	}
	for i := range t.set.Near {
		n := &t.set.Near[i]
		if x := n.Of(p); !t.Window.Spans[i].Has(x) || n.Mutual && t.beyondOwnRange(n, p, x) {
			return FirstNear + ID(i)
		}
	}
	if t.gapes(p) {
		return PingGap
	}
	return None
}

func (t *Terms) beyondOwnRange(n *Near, p *Party, x float64) bool {
	return math.Abs(x-n.Of(t.Anchor)) > n.reach(t.Now, p, x, t.Window.ladder)
}

// differ returns a Share rule that keeps two parties from being in the match together, or None.
func (w *Window) differ(a, b *Party) ID {
	for rule := 0; w.SharesFrom(rule); rule++ {
		if w.Shares(rule) && !agree(rule, a, b) {
			return FirstShare + ID(rule)
		}
	}
	return None
}

// Compatible reports whether the Share rules of a window, and Apart, let two parties meet.
func (s *Set) Compatible(now time.Duration, w *Window, a, b *Party) bool {
	return w.differ(a, b) == None && !s.Apart.Parts(now, a, b)
}

// Agreement returns what p and the anchor both accept under one of Set.Share.
func (t *Terms) Agreement(rule int, p *Party) Agreement {
	if !t.Window.Shares(rule) {
		return Agreement{crossPlay: true}
	}
	a := Agreement{crossPlay: p.CrossPlay(rule)}
	for i, value := range t.Anchor.Players[0].Choice(rule).Values {
		if p.Accepts(rule, value) {
			a.values |= 1 << i
		}
	}
	return a
}

// A Reach is a party's number under a mutual rule, and its own range.
type Reach struct{ at, distance float64 }

// Reach returns p's under one of Set.Near.
func (t *Terms) Reach(rule int, p *Party) Reach {
	n := &t.set.Near[rule]
	x := n.Of(p)
	return Reach{x, n.reach(t.Now, p, x, t.Window.ladder)}
}

// Misses reports whether either party is beyond the other's range.
func (a Reach) Misses(b Reach) bool { return math.Abs(a.at-b.at) > min(a.distance, b.distance) }
