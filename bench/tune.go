package bench

import (
	"math"
	"sync"
)

// A gridPoint is a place on the grid of windows, whose steps are factors of √2. The
// grid has no edge but a start of 0 ms, below which there is no window.
type gridPoint struct{ start, growth int }

func (n gridPoint) window() Window {
	w := Window{Growth: math.Exp2(float64(n.growth) / 2)}
	if n.start > 0 {
		w.Start = math.Round(math.Exp2(float64(n.start+1) / 2))
	}
	return w
}

// A tuner searches for the window that serves a day best. It plays each window once.
type tuner struct {
	play   func(Window) *tally
	played map[gridPoint]*tally
}

// tune starts from the best of a coarse survey, and goes downhill in ever
// smaller strides until no neighbouring window costs less.
func (t *tuner) tune(msPerSecond float64) (Window, *tally) {
	var survey []gridPoint
	for _, start := range []int{0, 7, 11} { // 0, 16 and 64 ms
		for _, growth := range []int{-4, 0, 4} { // ¼, 1 and 4 ms a second
			survey = append(survey, gridPoint{start, growth})
		}
	}
	best := t.cheapest(survey, msPerSecond)
	for stride := 2; stride > 0; {
		around := []gridPoint{best}
		for _, step := range []gridPoint{{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, 1}, {1, -1}} {
			around = append(around, gridPoint{max(0, best.start+stride*step.start), best.growth + stride*step.growth})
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
func (t *tuner) cheapest(points []gridPoint, msPerSecond float64) gridPoint {
	tallies := make([]*tally, len(points))
	var plays sync.WaitGroup
	for i, n := range points {
		if tallies[i] = t.played[n]; tallies[i] == nil {
			plays.Go(func() { tallies[i] = t.play(n.window()) })
		}
	}
	plays.Wait()

	best := 0
	for i, n := range points {
		t.played[n] = tallies[i]
		if tallies[i].cost(msPerSecond) < tallies[best].cost(msPerSecond) {
			best = i
		}
	}
	return points[best]
}
