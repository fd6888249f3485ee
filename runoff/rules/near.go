package rules

import (
	"fmt"
	"math"
	"time"
)

// A Number is one of those that a player has.
type Number uint8

// A studio's own numbers follow these two.
const (
	Skill Number = iota
	League
	FirstOwn
)

// Number returns NaN if the player lacks it.
func (p *Player) Number(n Number) float64 {
	switch t := p.Stated(); {
	case n == Skill:
		return p.Skill
	case n == League:
		return float64(t.League)
	case int(n-FirstOwn) < len(t.Numbers):
		return t.Numbers[n-FirstOwn]
	}
	return math.NaN()
}

// A Near rule keeps a match within a range of its anchor's number.
type Near struct {
	Name      string
	Number    Number
	Range     Limit
	Mutual    bool // every two parties must be within the range of each
	DropAfter Drop

	// Ms is the ping that a player would trade for a match whose mean is one nearer
	// their own number. For skill it takes the place of widening: the range is the widest at once.
	Ms float64

	BestWeight float64 // moves a party's number from its mean, at 0, to its highest, at 1
	MaxSpread  float64 // limits a party's highest less its lowest; zero for no limit

	// Ends are the lowest and highest numbers that there are, if they differ. A range that
	// would pass one goes further the other way, and so takes in as many.
	Ends Span

	// These ask a Ladder, which follows only skill for the first, and leagues for the second.
	Adaptive bool // the range starts wider where few have such a number
	Crowd    int  // while so many players are within the first range, it widens more slowly
}

// Leagues returns the rule that keeps a match of some size within a reach of leagues,
// which stretches by one after each wait. A party is in the league of its strongest
// player, who thus cannot reach weak opponents by bringing a weak friend.
func Leagues(reach, maxReach int, wait time.Duration, size int) Near {
	stretch := Limit{Start: float64(reach), End: float64(maxReach), Jumps: maxReach - reach, Over: time.Duration(maxReach-reach) * wait}
	return Near{Name: "league", Number: League, Range: stretch, BestWeight: 1, Crowd: 2 * size}
}

// Skill returns the rule on skill, or nil.
func (s *Set) Skill() *Near {
	if len(s.Near) > 0 && s.Near[0].Number == Skill {
		return &s.Near[0]
	}
	return nil
}

// On returns the rule on a number, or nil.
func (s *Set) On(number Number) *Near {
	for i := range s.Near {
		if s.Near[i].Number == number {
			return &s.Near[i]
		}
	}
	return nil
}

// Mutual reports whether any Near rule is.
func (s *Set) Mutual() bool {
	for i := range s.Near {
		if s.Near[i].Mutual {
			return true
		}
	}
	return false
}

// SkillOf returns the skill at which p is matched.
func (s *Set) SkillOf(p *Party) float64 {
	if n := s.Skill(); n != nil {
		return n.Of(p)
	}
	return p.Skill()
}

// A Point has a party's number for each of Set.Near.
type Point [MaxNear]float64

// PointOf returns the numbers at which p is matched.
func (s *Set) PointOf(p *Party) (at Point) {
	for i := range s.Near {
		at[i] = s.Near[i].Of(p)
	}
	return at
}

// Of returns the number at which p is matched: its mean, weighed toward its highest.
func (n *Near) Of(p *Party) float64 {
	if len(p.Players) == 1 {
		return p.Players[0].Number(n.Number)
	}
	if n.Number == Skill && n.BestWeight == 0 {
		return p.Skill()
	}
	mean, all := n.survey(p)
	if n.BestWeight == 1 {
		return all.Hi
	}
	return mean + n.BestWeight*(all.Hi-mean)
}

// survey leaves out the players who lack the number. If all do, the mean is NaN.
func (n *Near) survey(p *Party) (mean float64, all Span) {
	all, known := Span{math.Inf(1), math.Inf(-1)}, 0.0
	for i := range p.Players {
		if x := p.Players[i].Number(n.Number); !math.IsNaN(x) {
			mean, known = mean+x, known+1
			if x < all.Lo {
				all.Lo = x
			}
			if x > all.Hi {
				all.Hi = x
			}
		}
	}
	return mean / known, all
}

// Widest returns the greatest distance that the rule ever allows.
func (n *Near) Widest() float64 {
	if n.DropAfter > 0 {
		return math.Inf(1)
	}
	return n.Range.Widest()
}

func (n *Near) widestAtOnce() bool { return n.Ms > 0 && n.Number == Skill }

// reach returns how far from its own number, x, a party accepts another's.
func (n *Near) reach(now time.Duration, p *Party, x float64, ladder *Ladder) float64 {
	waited, start := now-p.Arrived, n.Range.Start
	switch {
	case n.DropAfter.Reached(waited):
		return math.Inf(1)
	case n.widestAtOnce():
		return n.Range.Widest()
	case ladder == nil:
	case n.Adaptive:
		start = max(start, min(ladder.rangeFor(x), n.Range.End))
	case n.Crowd > 0 && waited >= n.Range.interval() && ladder.online(now, n, x) >= float64(n.Crowd):
		waited /= crowdSlowdown
	}
	return n.Range.from(start, waited)
}

// around returns the numbers within a reach of one.
func (n *Near) around(x, reach float64) Span {
	if n.Ends.Lo == n.Ends.Hi {
		return Span{x - reach, x + reach}
	}
	centre := min(max(x, n.Ends.Lo+reach), n.Ends.Hi-reach)
	return Span{min(x, centre-reach), max(x, centre+reach)}
}

// next returns the next longer wait at which the rule may ask less, or Never.
func (n *Near) next(waited time.Duration) time.Duration {
	next, limit := n.DropAfter.next(waited), n.Range
	if n.widestAtOnce() {
		return next
	}
	if n.Crowd > 0 { // a crowd may come or go at any jump
		limit.Over, limit.Jumps = crowdSlowdown*limit.Over, crowdSlowdown*int(limit.jumps())
	}
	return min(next, limit.Next(waited))
}

func (n *Near) admit(p *Party) error {
	for i := range p.Players {
		if x := p.Players[i].Number(n.Number); !(math.Abs(x) <= MaxNumber) {
			return fmt.Errorf("player %q: %s %g is not between -%g and %g", p.Players[i].ID, n.Name, x, MaxNumber, MaxNumber)
		}
	}
	if n.MaxSpread == 0 {
		return nil
	}
	if _, all := n.survey(p); all.Hi-all.Lo > n.MaxSpread {
		return fmt.Errorf("the party's %ss are further apart than this queue's limit of %g", n.Name, n.MaxSpread)
	}
	return nil
}
