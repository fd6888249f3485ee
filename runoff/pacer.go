package runoff

import "time"

const (
	// A unit of work is about one ping compared, so a call to Next takes about a millisecond.
	workPerCall, timePerWork = 500_000, 2 * time.Nanosecond

	// Work that finds no match is followed by a rest of so long for each unit.
	roundRest  = 4 * timePerWork   // rounds get about a quarter of a core
	sweepRest  = 10 * timePerWork  // sweeps get about a tenth
	sampleRest = 100 * timePerWork // samples of what blocks tickets get about a hundredth
	rollRest   = 250 * timePerWork // a crowded roll takes its arrivals in batches
	// roundCredit is how much rest the rounds may put off, so that a brief spell of failures delays nobody.
	roundCredit = 100 * time.Millisecond
	// sweepDelay is how long a match puts off the next slice of a sweep. A pool that is
	// making matches is seldom hiding one.
	sweepDelay = 100 * time.Millisecond

	// After quietAfter with no new ticket, only time is changing anything, and
	// slowly. Rounds and sweeps then go at a fraction of their pace.
	quietAfter    = 5 * time.Second
	quietSlowdown = 5
)

// A pacer rations a pool's work: how much one call does, and how long rounds, sweeps
// and rolls rest after finding nothing. Every part of the pool adds to its work.
type pacer struct {
	now        time.Duration
	lastChange time.Duration // when a ticket last came, or a datacenter came or went
	voters     int

	work      int // done in all
	slowWork  int // what slowness has added to it, and work that must not lengthen a round
	budget    int // for one call
	workLimit int // at which this call stops

	roundsAt, sweepsAt time.Duration // when their rests end
}

// slowness returns how many times longer than usual a unit of work takes, as the
// voters outgrow a processor's caches.
func (p *pacer) slowness() int { return min(3, 1+p.voters/10_000) }

// startCall grants a call its budget, and returns what endCall needs.
func (p *pacer) startCall(now time.Duration) (start, slowness int) {
	p.now, p.workLimit = now, p.work+p.budget/p.slowness()
	return p.work, p.slowness()
}

func (p *pacer) endCall(start, slowness int) { p.slowWork += (slowness - 1) * (p.work - start) }

func (p *pacer) workLeft() int    { return p.workLimit - p.work }
func (p *pacer) overBudget() bool { return p.work >= p.workLimit }

// Work returns about how long all that the pool has done would take one core. It is
// counted, not timed, and so is the same on every machine.
func (p *pacer) Work() time.Duration { return time.Duration(p.work+p.slowWork) * timePerWork }

// rest returns the time that must pass for the work done since start, which found nothing.
func (p *pacer) rest(start int, perWork time.Duration) time.Duration {
	if p.now-p.lastChange > quietAfter {
		perWork *= quietSlowdown
	}
	return time.Duration((p.work-start)*p.slowness()) * perWork
}

func (p *pacer) restRounds(start int) {
	p.roundsAt = max(p.roundsAt, p.now-roundCredit) + p.rest(start, roundRest)
}

func (p *pacer) restSweeps(start int)           { p.sweepsAt = p.now + p.rest(start, sweepRest) }
func (p *pacer) delaySweeps(from time.Duration) { p.sweepsAt = max(p.sweepsAt, from+sweepDelay) }

// restRoll returns when a roll's rest ends. It is at most half a second, however slow or
// quiet the pool, since newcomers who could play wait it out.
func (p *pacer) restRoll(start int) time.Duration {
	return p.now + time.Duration(min(p.work-start, 2*workPerCall))*rollRest
}
