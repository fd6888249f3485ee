package gameserver

import (
	"iter"

	"github.com/caucus/caucus/registry/api"
)

// obey acts on what is new in the orders. The game is called with no lock held,
// so that it may call back.
func (s *Server) obey(orders *api.Orders) {
	offer, transfers, dismissals := s.adopt(orders)
	for _, r := range orders.Refused {
		s.config.Log.Debug("a position was refused", "player", r.Player, "reason", r.Reason)
	}
	if offer != nil {
		answer := api.WorldNews{Accept: offer.ID}
		if s.config.Transfer == nil && len(offer.Send) > 0 || s.config.Offer != nil && !s.config.Offer(*offer) {
			answer = api.WorldNews{Refuse: offer.ID}
		}
		s.mu.Lock()
		s.answer = answer
		s.mu.Unlock()
		s.touch()
	}
	for _, t := range transfers {
		if s.config.Transfer != nil {
			s.config.Transfer(t)
		}
	}
	for _, d := range dismissals {
		if s.config.Dismiss != nil {
			s.config.Dismiss(d)
		}
	}
}

// adopt makes the orders current, and returns what the game has yet to hear of them.
func (s *Server) adopt(orders *api.Orders) (offer *api.Migration, transfers []api.Transfer, dismissals []api.Dismissal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.orders = *orders
	if len(orders.Expect) > 0 {
		s.playing = orders.Attributes
	}
	close(s.ordered)
	s.ordered = make(chan struct{})

	for _, d := range orders.Dismiss {
		if p := s.find(d.Player); p != nil && p.joined <= orders.Seq { // not one who has since come back
			s.leave(d.Player)
			dismissals = append(dismissals, d)
		}
	}
	switch m := orders.Migration; {
	case m == nil:
		s.answer = api.WorldNews{}
	case m.Committed:
		s.answer = api.WorldNews{}
		for _, t := range m.Send {
			if p := s.find(t.Player); p != nil && p.sentOn != m.ID {
				p.sentOn, transfers = m.ID, append(transfers, t)
			}
		}
	case s.answer.Accept != m.ID && s.answer.Refuse != m.ID:
		offer = m
	}
	return offer, transfers, dismissals
}

// departs reports whether a player's seat is already someone else's.
func (s *Server) departs(p *player) bool {
	return s.orders.Migration != nil && p.sentOn == s.orders.Migration.ID
}

// promises yields the seats that the registry has given out here.
func (s *Server) promises() iter.Seq[api.Seat] {
	return func(yield func(api.Seat) bool) {
		for _, seat := range s.orders.Expect {
			if !yield(seat) {
				return
			}
		}
		if m := s.orders.Migration; m != nil && m.Committed {
			for _, arrival := range m.Receive {
				if !yield(arrival.Seat) {
					return
				}
			}
		}
	}
}

func (s *Server) expected(id string) (api.Seat, bool) {
	for seat := range s.promises() {
		if seat.Player == id {
			return seat, true
		}
	}
	return api.Seat{}, false
}
