package bench

import (
	"math"
	"sync"
)

// A notch is a place on the grid of windows, whose steps are factors of √2. The
// grid has no edge but a start of 0 ms, below which there is no window.
type notch struct{ start, growth int }

func (n notch) window() Window {
	w := Window{Growth: math.Exp2(float64(n.growth) / 2)}
	if n.start > 0 {
		w.Start = math.Round(math.Exp2(float64(n.start+1) / 2))
	}
	return w
}

// A tuner searches for the window that serves a day best. It plays each window once.
type tuner struct {
	play   func(Window) *tally
	played map[notch]*tally
}

// tune starts from the best of a coarse survey, and goes downhill in ever
// smaller strides until no neighbouring window costs less.
func (t *tuner) tune(msPerSecond float64) (Window, *tally) {
	var survey []notch
	for _, start := range []int{0, 7, 11} { // 0, 16 and 64 ms
		for _, growth := range []int{-4, 0, 4} { // ¼, 1 and 4 ms a second
			survey = append(survey, notch{start, growth})
		}
	}
	best := t.cheapest(survey, msPerSecond)
	for stride := 2; stride > 0; {
		around := []notch{best}
		for _, step := range []notch{{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, 1}, {1, -1}} {
			around = append(around, notch{max(0, best.start+stride*step.start), best.growth + stride*step.growth})
		}
		if next := t.cheapest(around, msPerSecond); next != best {
			best = next
		} else {
			stride--
		}
	}
	return best.window(), t.played[best]
}

// cheapest prefers the first of equals.
func (t *tuner) cheapest(notches []notch, msPerSecond float64) notch {
	tallies := make([]*tally, len(notches))
	var plays sync.WaitGroup
	for i, n := range notches {
		if tallies[i] = t.played[n]; tallies[i] == nil {
			plays.Go(func() { tallies[i] = t.play(n.window()) })
		}
	}
	plays.Wait()

	best := 0
	for i, n := range notches {
		if t.played[n] = tallies[i]; tallies[i].cost(msPerSecond) < tallies[best].cost(msPerSecond) {
			best = i
		}
	}
	return notches[best]
}
