package runoff

import (
	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
	"github.com/caucus/caucus/runoff/forecast"
)

// A Load is what a pool asks of one datacenter. It takes no account of which
// datacenters are usable, so a full one is still asked to grow. Over several pools, a
// linked ticket counts once: it waits in its first, and its arrival is shared by all.
type Load struct {
	forecast.Load
	FirstChoices int // seats waiting for whom this datacenter costs least
	Waiting      int // seats waiting whose home this is
}

type demand struct{ firstChoices, waiting int32 }

// LoadOn returns the load on one datacenter. Until there is history enough for a
// standing runoff, every datacenter stands.
func (p *Pool) LoadOn(id datacenter.ID) Load {
	load := Load{forecast.Load{Standing: true, Host: id}, int(p.demand[id].firstChoices), int(p.demand[id].waiting)}
	if p.forecast.Loads != nil {
		load.Load = p.forecast.Loads[id]
	}
	return load
}

// Home returns the datacenter toward whose [Load] a waiting ticket counts.
func (t *Ticket) Home() datacenter.ID { return t.demandHome }

// demandHomeOf returns the home that t would have if every datacenter were usable.
func (p *Pool) demandHomeOf(t *Ticket) datacenter.ID {
	if f := p.forecast; len(f.Tiers) > 0 && !f.Loads[t.nearest].Standing {
		if home := count.Cheapest(t.costs(), f.Tiers[0].Standing, p.ceiling); home != nowhere {
			return home
		}
	}
	return t.nearest
}

func (p *Pool) account(t *Ticket, seats int) {
	p.seats += seats
	if t.firstEntry() != t {
		return
	}
	p.demand[t.nearest].firstChoices += int32(seats)
	p.demand[t.demandHome].waiting += int32(seats)
}
