package runoff

import (
	"math"
	"time"
)

// The features of a guess are what else was known of its ticket. Each has a few values.
type features [featureNearest + 1]uint16

const (
	featureNone      = iota // the same for all
	featureFill             // how slowly its home fills
	featureResidents        // how nearly they fill a match
	featureVoters           // the same, with the visitors
	featurePing             // at home, as a part of MaxPing
	featureSeats
	featureEntries
	featureNearest // the datacenter, which stands for a region

	featureValues = 12 // of each but the last
)

const (
	// waitMemory is about how many of the latest waits each factor reflects.
	waitMemory = 500.0
	// waitPrior is the weight, in waits, of a factor's first value.
	waitPrior = 10.0
	// learnEvery is the least time between two arrivals whose waits are learned from.
	learnEvery = 10 * time.Millisecond
)

// waits is what a pool has learned from the waits that have ended.
type waits struct {
	queued correction // for a ticket that was not matched at once
	all    correction
	nextAt time.Duration // when an arrival is next learned from
}

// A correction multiplies a guess by a factor for each of its features. Every wait
// that ends moves its factors so that, for each value of each feature, the estimates add
// up to the real waits. This is a Poisson regression, fitted as the waits come.
type correction struct{ factors []factor }

type factor struct {
	log     float64
	waits   float64 // that it has learned from
	seconds float64 // their mean estimate
}

func factorIndex(feature int, value uint16) int { return feature*featureValues + int(value) }

// correct returns the seconds that a guess should come to.
func (c *correction) correct(g guess) float64 {
	if g.cold {
		return g.seconds
	}
	log := 0.0
	if c.factors != nil {
		for feature, value := range g.features {
			log += c.factors[factorIndex(feature, value)].log
		}
	}
	return g.seconds * math.Exp(log)
}

func (c *correction) learn(g guess, seconds float64, datacenters int) {
	if c.factors == nil {
		c.factors = make([]factor, featureNearest*featureValues+datacenters)
	}
	estimate := c.correct(g)
	for feature, value := range g.features {
		f := &c.factors[factorIndex(feature, value)]
		f.waits = min(f.waits+1, waitMemory)
		f.seconds += (estimate - f.seconds) / f.waits
		const boldest = 0.25 // so that one freak wait spoils nothing
		step := (seconds - estimate) / f.seconds / (f.waits + waitPrior)
		f.log = max(-5, min(f.log+max(-boldest, min(step, boldest)), 5))
	}
}

// noteGuess keeps the guess for a new ticket, to learn from when its wait ends.
// For linked entries it acts when the last of them arrives.
func (p *Pool) noteGuess(t *Ticket) {
	if entries := t.linked(); p.now < p.waits.nextAt || entries != nil && entries[len(entries)-1] != t {
		return
	}
	p.waits.nextAt = p.now + learnEvery
	if g := p.guess(t, p.now); g.seconds > 0 && !g.cold {
		d := t.firstEntry().detailed()
		d.guess = &g
		if d.linked == nil {
			d.pool = p
		}
	}
}

// noteWait learns from a ticket that is matched or has timed out.
func (p *Pool) noteWait(t *Ticket) {
	d := t.firstEntry().details
	if d == nil || d.guess == nil || d.pool == nil {
		return
	}
	g, seconds := *d.guess, (p.now - t.Arrived).Seconds()
	d.guess = nil
	d.pool.waits.all.learn(g, seconds, p.datacenters)
	if seconds > 0 {
		d.pool.waits.queued.learn(g, seconds, p.datacenters)
	}
}
