package rules

import (
	"cmp"
	"math"
	"time"
)

// A Limit is a distance that grows with a wait: evenly from Start to End, or else by Steps.
// Either way it jumps, which gives a pool exact instants at which another search is worth its cost.
type Limit struct {
	Start, End float64 // an infinite End is reached in one jump
	Over       time.Duration
	Jumps      int    // on the even way; zero means 60
	Steps      []Step // in order. The last is End, after Over
}

// A Step is what a limit becomes after a wait.
type Step struct {
	After time.Duration
	To    float64
}

// Fixed returns a limit that never grows.
func Fixed(distance float64) Limit { return Limit{Start: distance, End: distance} }

// Stepped returns a limit that grows by one or more steps.
func Stepped(start float64, steps ...Step) Limit {
	last := steps[len(steps)-1]
	return Limit{Start: start, End: last.To, Over: last.After, Steps: steps}
}

// Widest returns the most that the limit ever allows.
func (l *Limit) Widest() float64 { return max(l.Start, l.End) }

// After returns the limit after a wait.
func (l *Limit) After(waited time.Duration) float64 { return l.from(l.Start, waited) }

// from is After for a limit that starts elsewhere.
func (l *Limit) from(start float64, waited time.Duration) float64 {
	switch {
	case waited >= l.Over:
		return max(start, l.End)
	case l.Steps == nil && !math.IsInf(l.End, 1):
		return start + max(0, l.End-start)*float64(max(0, waited)/l.interval())/float64(l.jumps())
	}
	for _, step := range l.Steps {
		if waited >= step.After {
			start = step.To
		}
	}
	return start
}

// Next returns the next longer wait at which the limit grows, or Never.
func (l *Limit) Next(waited time.Duration) time.Duration {
	if waited >= l.Over || l.End <= l.Start {
		return Never
	}
	for _, step := range l.Steps {
		if step.After > waited {
			return step.After
		}
	}
	return min((waited/l.interval()+1)*l.interval(), l.Over)
}

func (l *Limit) jumps() time.Duration    { return time.Duration(cmp.Or(l.Jumps, 60)) }
func (l *Limit) interval() time.Duration { return max(1, (l.Over+l.jumps()-1)/l.jumps()) }

// A Drop is the wait that ends a rule. Zero means that none does.
type Drop time.Duration

// Reached reports whether the rule has ended after a wait.
func (d Drop) Reached(waited time.Duration) bool { return d > 0 && waited >= time.Duration(d) }

func (d Drop) next(waited time.Duration) time.Duration {
	if d == 0 || d.Reached(waited) {
		return Never
	}
	return time.Duration(d)
}

// A Span is an interval that includes both its ends.
type Span struct{ Lo, Hi float64 }

// Has reports whether a number is within the span.
func (s Span) Has(x float64) bool { return s.Lo <= x && x <= s.Hi }
