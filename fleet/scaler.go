package fleet

import (
	"fmt"
	"time"
)

// A Policy says how a datacenter scales. It applies to each kind and version separately.
type Policy struct {
	Buffer int           // the fewest spare servers, while the version is in use
	Min    int           // servers kept even when it is not
	Max    int           // 0 is no limit
	Boot   time.Duration // from asking for a server until it is ready
	Calm   time.Duration // how long need must stay lower before the target follows
}

// DefaultPolicy returns the policy of a datacenter that sets none.
func DefaultPolicy() Policy {
	return Policy{Buffer: 2, Boot: time.Minute, Calm: time.Minute}
}

// Overdue returns how long after it was asked for a server is given up on.
func (p Policy) Overdue() time.Duration { return 2*p.Boot + 10*time.Second }

// Demand is what players ask of one datacenter and version. It is counted where
// they would go if no datacenter were ever full, or a full one would never grow.
type Demand struct {
	Rate     float64 // matches a second, from a [Meter]
	Waiting  int     // whole matches that will need a server soon
	Draining bool    // the operator wants no new matches here
}

// A Scaler sets the target of one datacenter and version. It follows need up
// at once, and down only after the calm period. The zero value is ready for the
// first report.
type Scaler struct {
	forecast       forecast
	totals, spares peaks // that were needed

	supplied time.Duration // when the fleet last got a server ready, or needed none
	busy     int           // at the last call
	stuck    bool
}

// Target returns the number of servers wanted now. Call it about once a second,
// but only with counts that a manager has reported: not knowing of any servers
// is no reason to stop them.
func (s *Scaler) Target(now time.Duration, policy Policy, count Count, demand Demand) Target {
	if s.totals == nil {
		// A registry that has just started has seen no demand yet. It
		// trusts the fleet's size until it has watched for a calm period.
		s.totals.highest(now, count.Total(), policy.Calm)
		s.supplied = now
	}
	t := s.target(now, policy, count, demand)

	if count.Ready > 0 || t.Desired <= count.Busy || count.Busy > s.busy {
		s.supplied = now
	}
	s.busy = count.Busy
	s.stuck = policy.Max > 0 && count.Total() >= policy.Max && t.need() > policy.Max || now-s.supplied > policy.Overdue()
	return t
}

// Hold keeps the target at a fleet's size for a calm period, as the first Target
// does. It is for servers that the scaler did not know of.
func (s *Scaler) Hold(now time.Duration, policy Policy, count Count) {
	if s.totals != nil {
		s.totals.highest(now, count.Total(), policy.Calm)
	}
}

// CanGrow reports whether asking for more servers was, at the last Target, likely
// to get any. It is not at the maximum, or when those asked for are long overdue.
func (s *Scaler) CanGrow() bool { return !s.stuck }

func (s *Scaler) target(now time.Duration, policy Policy, count Count, demand Demand) Target {
	t := Target{busy: count.Busy}
	ahead := s.forecast.matches(now, demand.Rate, policy.Boot)
	if demand.Draining {
		s.totals, s.spares = s.totals[:0], s.spares[:0]
		t.move(t.busy, draining)
		return t
	}
	if count.Busy > 0 || demand.Waiting > 0 || demand.Rate > 0 {
		t.waiting, t.buffer, t.forecast = demand.Waiting, policy.Buffer, max(ahead-policy.Buffer, 0)
	}
	t.Desired = t.need()
	// The calm keeps spare servers, and starts none in place of a match that has ended.
	spares := max(s.spares.highest(now, t.Desired-t.busy, policy.Calm), count.Ready+count.Starting)
	if held := min(s.totals.highest(now, t.Desired, policy.Calm), t.busy+spares); held > t.Desired {
		t.move(held, calming)
	}
	if t.Desired < policy.Min {
		t.move(policy.Min, atMin)
	}
	if policy.Max > 0 && t.Desired > policy.Max {
		t.move(max(policy.Max, t.busy), atMax)
	}
	return t
}

// A Target is a total, so hearing it twice does no harm.
type Target struct {
	Desired int // busy servers included, and never fewer than those

	busy, waiting, buffer, forecast int
	rule                            rule
}

// A rule is what moved a target away from the need.
type rule string

const (
	calming  rule = "held until need has stayed lower for the calm period"
	atMin    rule = "raised to the minimum"
	atMax    rule = "cut to the maximum"
	draining rule = "draining"
)

func (t *Target) move(desired int, why rule) { t.Desired, t.rule = desired, why }

func (t Target) need() int { return t.busy + t.waiting + t.buffer + t.forecast }

// Reason explains the target to an operator.
func (t Target) Reason() string {
	reason := "no demand"
	if t.need() > 0 {
		reason = fmt.Sprintf("%d busy + %d waiting + %d buffer + %d forecast", t.busy, t.waiting, t.buffer, t.forecast)
	}
	if t.rule != "" {
		reason += "; " + string(t.rule)
	}
	return reason
}
