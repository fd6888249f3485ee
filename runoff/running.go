package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
)

// playingPart is the part of a wait that counts when it is spent playing, on a
// server that has yet to fill.
const playingPart = 0.5

// A NewServer is what a ticket could expect of a server that does not run yet. One
// that does run is a place to play with no wait, and so is worth any cost up to Limit.
type NewServer struct {
	Home  datacenter.ID
	Fill  time.Duration   // the mean wait there for the rest of a server's players
	Limit datacenter.Ping // the cost at Home, the price of that wait and of its wishes, and any allowance
}

// NewServer prices a new server for a ticket, which need not be in the pool. If
// players drop in, they play while it fills.
//
// It reports false if the ticket should take any seat within MaxPing: there is too
// little history to expect better, no datacenter is usable, or it has waited too long.
func (p *Pool) NewServer(t *Ticket, dropIn bool, now time.Duration) (NewServer, bool) {
	if t.serial == 0 {
		t = p.pricedCopy(t)
	}
	v, _ := p.termsOf(t, now)
	if v.home == nowhere || v.takesAny {
		return NewServer{}, false
	}
	stake := v.stake
	if dropIn {
		stake = cost(playingPart * float64(stake))
	}
	limit := min(cost(t.costs()[v.home])+stake+v.allowance+v.own, cost(p.ceiling))
	return NewServer{v.home, v.fill, datacenter.Ping(limit)}, true
}

// pricedCopy is for a ticket that has never been queued.
func (p *Pool) pricedCopy(t *Ticket) *Ticket {
	priced := &Ticket{Party: t.Party, Pings: t.Pings}
	if t.details != nil {
		priced.SetMeanPings(t.details.meanPings)
	}
	p.price(priced)
	return priced
}
