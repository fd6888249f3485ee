package fleet

import "time"

// window is the period over which demand is averaged.
const window = time.Minute

// A Meter measures the rate of [Demand]. It always divides by a whole minute, so
// a few players who arrive together are not mistaken for a flood. The zero value
// has seen nothing.
type Meter struct {
	seconds [window / time.Second]tally // a ring
}

type tally struct {
	second  time.Duration
	matches float64
}

// Add counts an arrival as its share of a match.
func (m *Meter) Add(now time.Duration, matches float64) {
	second := now.Truncate(time.Second)
	t := &m.seconds[second%window/time.Second]
	if t.second != second {
		*t = tally{second: second}
	}
	t.matches += matches
}

// Rate returns the matches a second over the last minute.
func (m *Meter) Rate(now time.Duration) float64 {
	var matches float64
	for _, t := range m.seconds {
		if now-t.second < window {
			matches += t.matches
		}
	}
	return matches / window.Seconds()
}
