package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
)

// A Load is what a pool asks of one datacenter. It takes no account of which
// datacenters are usable, so a full one is still asked to grow.
type Load struct {
	FirstChoices int // seats waiting whose nearest datacenter this is
	Waiting      int // seats waiting whose home this is
	Standing     bool
	Host         datacenter.ID // where most of its votes go; itself if it stands or has none
	Rate         float64       // seats a second whose home this is
}

type demand struct{ firstChoices, waiting int32 }

// Load returns the load on every datacenter, by ID.
func (p *Pool) Load() []Load {
	loads := make([]Load, p.datacenters)
	for id := range loads {
		loads[id] = p.LoadOn(datacenter.ID(id))
	}
	return loads
}

// LoadOn returns the load on one datacenter. Until there is history enough for a
// standing runoff, every datacenter stands.
func (p *Pool) LoadOn(id datacenter.ID) Load {
	load := Load{Standing: true, Host: id}
	if p.forecast.loads != nil {
		load = p.forecast.loads[id]
	}
	if p.demand != nil {
		load.FirstChoices, load.Waiting = int(p.demand[id].firstChoices), int(p.demand[id].waiting)
	}
	return load
}

// Home returns the datacenter toward whose [Load] a waiting ticket counts.
func (t *Ticket) Home() datacenter.ID { return t.demandHome }

// demandHomeOf returns the home that t would have if every datacenter were usable.
func (p *Pool) demandHomeOf(t *Ticket) datacenter.ID {
	if f := &p.forecast; len(f.tiers) > 0 && !f.loads[t.nearest].Standing {
		if home := nearest(t.Pings, f.tiers[0].standing, p.rules.MaxPing); home != nowhere {
			return home
		}
	}
	return t.nearest
}

func (p *Pool) account(t *Ticket, seats int) {
	p.seats += seats
	p.demand[t.nearest].firstChoices += int32(seats)
	p.demand[t.demandHome].waiting += int32(seats)
}

func (p *Pool) noteWait(wait time.Duration) {
	p.waits = min(p.waits+1, 64)
	p.typicalWait += (wait - p.typicalWait) / time.Duration(p.waits)
}

// Estimate returns how much longer a waiting ticket can expect to wait.
func (p *Pool) Estimate(t *Ticket, now time.Duration) time.Duration {
	waited, r := now-t.Arrived, p.rules
	expected := r.Timeout / 10
	switch v, f := t.voter, &p.forecast; {
	case v != nil && v.fill > 0:
		expected = v.fill
	case v == nil && p.homeOf(t, nil) == nowhere: // it waits for a server, of which traffic says nothing
	case r.Policy == Runoff && len(f.tiers) == 1 && !f.small && f.loads[t.demandHome].Rate > 0:
		expected = r.fill(f.loads[t.demandHome].Rate)
	case p.waits > 0:
		expected = p.typicalWait
	}
	// A wait that has outlasted its estimate is likely to go on for a while.
	return max(0, min(max(expected-waited/2, expected/2, waited/4), r.Timeout-waited))
}
