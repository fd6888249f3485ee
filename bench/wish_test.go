package bench

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/rules"
)

var compareWishes = flag.Bool("wishes", false, "print the manual's table of a wish against limits, which takes minutes")

// wishAndRivals plays the same players under a wish for their language and under the rules that might
// stand in for it, and charges all of them its price. The last is dropped after the wait that suits these players best.
func wishAndRivals(s *Study) (wish, none, firm, dropped float64) {
	s.Languages = []float64{50, 30, 19, 1}
	s.Queue.Rules.Lineup.Share = []rules.Share{{Name: languageAttribute, Ms: 40}}
	d := s.days()[0]
	under := func(share ...rules.Share) float64 {
		c := d.config(runoff.Runoff, 1)
		c.Queues[0].Rules.Lineup.Share = share
		played, _ := d.playEngine(c, d.visits)
		return played.cost(1)
	}
	wish, none, firm = under(s.Queue.Rules.Lineup.Share...), under(), under(rules.Share{Name: languageAttribute})
	for wait := 2 * time.Second; wait < s.Queue.Rules.Timeout; wait = wait * 5 / 2 {
		if cost := under(rules.Share{Name: languageAttribute, DropAfter: rules.Drop(wait)}); dropped == 0 || cost < dropped {
			dropped = cost
		}
	}
	return wish, none, firm, dropped
}

func TestAWishCostsLessThanAnyLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates for long")
	}
	for _, rate := range []float64{0.15, 0.6} {
		s := smallStudy(t, "")
		s.Base.Rate, s.Hours = rate, int(0.6/rate)
		if wish, none, firm, dropped := wishAndRivals(s); wish >= min(none, firm, dropped) {
			t.Errorf("at %v a second a wish costs %v; no rule %v, a firm one %v and a dropped one %v", rate, wish, none, firm, dropped)
		}
	}
}

func TestPrintWishesAgainstLimits(t *testing.T) {
	if !*compareWishes {
		t.Skip("it needs -wishes")
	}
	for _, teamSize := range []int{6, 1} {
		for _, c := range []struct {
			rate  float64
			hours int
		}{{0.5, 24}, {2, 6}, {50, 1}} {
			s := builtinStudy(t, c.rate, c.hours)
			s.From, s.Seed = 18, 1
			s.Queue.Rules.Lineup.TeamSize = teamSize
			wish, none, firm, dropped := wishAndRivals(s)
			fmt.Printf("| %dv%[1]d | %v | %.1f | %.1f | %.1f | %.1f |\n", teamSize, c.rate, none, firm, dropped, wish)
		}
	}
}
