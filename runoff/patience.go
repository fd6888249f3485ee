package runoff

import (
	"math"
	"time"
)

const (
	// ages is how many ranges of age a patience tells apart. They widen with age,
	// and the last begins at about 17 minutes.
	ages = 64
	// patienceMemory is about how many of the latest waits a patience reflects.
	patienceMemory = 4096
	// At an age that few have reached, players are taken to give up as they did just
	// before it. That guess has the weight of so many waits.
	patiencePrior = 20
)

// A patience is a life table: it measures how long a pool's players wait before
// they give up. One who is matched or times out shows only that they would have
// waited that long. A nil patience has seen nobody give up.
type patience struct {
	ended, gaveUp [ages]float64 // waits, by the age at which they ended
	hazard        [ages]float64 // the chance of giving up in a second, by age
}

func ageOf(waited time.Duration) int { return min(int(2*math.Sqrt(max(0, waited.Seconds()))), ages-1) }

// ageStart returns the seconds at which a range of age begins.
func ageStart(age int) float64 { return float64(age*age) / 4 }

// GiveUp removes a waiting ticket whose players have tired of waiting: they
// cancelled it, or let its lease lapse. The pool learns how patient its players are.
func (p *Pool) GiveUp(t *Ticket, now time.Duration) {
	if t.lane == nil {
		return
	}
	p.now = now
	if p.patience == nil {
		p.patience = new(patience)
	}
	p.patience.gaveUp[ageOf(now-t.Arrived)]++
	p.Remove(t)
}

// settle works out the hazards, and lets old waits fade.
func (p *patience) settle() {
	if p == nil {
		return
	}
	var waiting float64
	for _, n := range p.ended {
		waiting += n
	}
	fade, hazard := min(1, patienceMemory/waiting), 0.0
	for age := range ages {
		width := ageStart(age+1) - ageStart(age)
		seconds := max(0, waiting-p.ended[age]/2) * width
		hazard = (p.gaveUp[age] + patiencePrior*width*hazard) / (seconds + patiencePrior*width)
		p.hazard[age], waiting = hazard, waiting-p.ended[age]
		p.ended[age], p.gaveUp[age] = fade*p.ended[age], fade*p.gaveUp[age]
	}
}

// outlook returns the seconds that a player who has waited so long can expect to
// wait on, if a match is so far off, and the chance that they give up first. The
// nearer future weighs more, as the match may come early.
func (p *patience) outlook(waited, fill time.Duration) (seconds, givesUp float64) {
	if p == nil {
		return fill.Seconds(), 0
	}
	weights := [...]float64{7. / 16, 5. / 16, 3. / 16, 1. / 16}
	step, stays := fill/time.Duration(len(weights)), 1.0
	for i, weight := range weights {
		hazard := p.hazard[ageOf(waited+time.Duration(i)*step+step/2)]
		half := 1 / (1 + hazard*step.Seconds()/2) // the chance of staying for half a step
		spent := weight * fill.Seconds() * stays * half
		seconds, givesUp, stays = seconds+spent, givesUp+spent*hazard, stays*half*half
	}
	return seconds, min(givesUp, 1)
}
