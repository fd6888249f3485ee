package registry

import (
	"container/list"
	"time"

	"github.com/caucus/caucus/runoff"
)

const (
	// offersAtOnce keeps a long queue from holding up requests.
	offersAtOnce = 16
	// restPerOffer keeps sweeps to a small share of the time when seats keep
	// opening that nobody who waits can take.
	restPerOffer = 200 * time.Microsecond
	// sweepEvery catches the rules that relax with waiting.
	sweepEvery = time.Second
)

// A sweep offers running servers the tickets that wait, oldest first.
type sweep struct {
	waiting list.List // of ticket ids
	places  map[string]*list.Element
	next    *list.Element // nil between sweeps

	opened bool // a seat has, since the last sweep began
	offers int
	ended  time.Duration
}

func newSweep() sweep { return sweep{places: map[string]*list.Element{}} }

// await must be called for each ticket of a queue, in order of arrival.
func (n *running) await(t *ticket) {
	if n != nil {
		n.sweep.places[t.ID] = n.sweep.waiting.PushBack(t.ID)
	}
}

// forget undoes await.
func (n *running) forget(tickets []*ticket) {
	for i := 0; n != nil && i < len(tickets); i++ {
		s, id := &n.sweep, tickets[i].ID
		if place := s.places[id]; place != nil {
			if s.next == place {
				s.next = place.Next()
			}
			s.waiting.Remove(place)
			delete(s.places, id)
		}
	}
}

func (n *running) sweepAt() time.Duration {
	switch s := &n.sweep; {
	case s.waiting.Len() == 0 || n.placer.Vacant() == 0:
		return runoff.Never
	case s.next != nil:
		return s.ended
	case s.opened:
		return s.ended + time.Duration(s.offers)*restPerOffer
	default:
		return s.ended + time.Duration(s.offers)*restPerOffer + sweepEvery
	}
}

// offerWaiting goes on with a sweep, or begins one if that is due.
func (r *Registry) offerWaiting(n *running) {
	s := &n.sweep
	if n.placer.Vacant() == 0 {
		s.next = nil // so that the next seat goes to the oldest
	}
	if n.sweepAt() > r.now || r.ticketOverdue() {
		return
	}
	if s.next == nil {
		s.next, s.opened, s.offers = s.waiting.Front(), false, 0
	}
	for i := 0; i < offersAtOnce && s.next != nil; i++ {
		t := r.ledger.tickets[s.next.Value.(string)]
		s.next = s.next.Next()
		if t.proposal != nil || !r.offer(n, t) {
			s.offers++
		} else if n.placer.Vacant() == 0 {
			s.next = nil
		}
	}
	s.ended = r.now
}
