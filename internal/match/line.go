package match

import (
	"container/list"
	"time"

	"github.com/caucus/caucus/internal/alarm"
)

const (
	// offersAtOnce keeps a long line from holding up requests.
	offersAtOnce = 16
	// restPerOffer keeps the offers to a small share of the time when seats keep
	// opening that nobody who waits can take.
	restPerOffer = 200 * time.Microsecond
	// offerEvery catches the rules that relax with waiting.
	offerEvery = time.Second
)

// A line is every entry of a queue with running servers, oldest first. Each pass
// along it offers them the seats that are free.
type line struct {
	waiting list.List                // of *place
	places  map[string]*list.Element // by ticket
	next    *list.Element            // nil between passes

	seatOpened bool // since the last pass began
	refused    int  // the offers of that pass that no server took
	lastOffer  time.Duration
}

type place struct {
	*Entry
	aside bool
}

func (l *line) add(e *Entry) { l.places[e.ticket.ID] = l.waiting.PushBack(&place{Entry: e}) }

func (l *line) placeOf(ticket string) *place { return l.places[ticket].Value.(*place) }

func (l *line) remove(e *Entry) {
	element := l.places[e.ticket.ID]
	if l.next == element {
		l.next = element.Next()
	}
	l.waiting.Remove(element)
	delete(l.places, e.ticket.ID)
}

// nextOffers returns when offerWaiting next has work.
func (s *servers) nextOffers() time.Duration {
	l := &s.line
	rested := l.lastOffer + time.Duration(l.refused)*restPerOffer
	switch {
	case l.waiting.Len() == 0 || s.placer.Vacant() == 0:
		return alarm.Never
	case l.next != nil:
		return l.lastOffer
	case l.seatOpened:
		return rested
	}
	return rested + offerEvery
}

// offerWaiting goes on with a pass, or begins one if that is due, until an entry is placed.
func (s *servers) offerWaiting(now time.Duration) (Placement, bool) {
	l := &s.line
	if s.nextOffers() > now {
		return Placement{}, false
	}
	if l.next == nil {
		l.next, l.seatOpened, l.refused = l.waiting.Front(), false, 0
	}
	l.lastOffer = now
	for i := 0; i < offersAtOnce && l.next != nil; i++ {
		next := l.next.Value.(*place)
		l.next = l.next.Next()
		if !next.aside {
			if placement, ok := next.Join(now); ok {
				return placement, true
			}
		}
		l.refused++
	}
	return Placement{}, false
}

// Fill offers the free seats of a queue with running servers now, without waiting for its turn.
func (q *Queue) Fill(now time.Duration) (Placement, bool) {
	defer q.schedule(now)
	return q.servers.offerWaiting(now)
}
