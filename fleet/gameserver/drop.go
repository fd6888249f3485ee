package gameserver

import "time"

// Drop is for a player whose connection was lost. They stay on the roster for the
// config's KeepSeat, so that the registry gives their seat to nobody and can send
// them back. Unless they are admitted again by then, they leave. One who was told
// to transfer leaves at once.
func (s *Server) Drop(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.find(id); {
	case p == nil || p.dropped != nil:
	case s.config.KeepSeat <= 0 || s.departs(p):
		s.leave(id)
	default:
		var timer *time.Timer
		timer = time.AfterFunc(s.config.KeepSeat, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.find(id) == p && p.dropped == timer {
				s.leave(id)
			}
		})
		p.dropped = timer
	}
}

// back undoes [Server.Drop].
func (p *player) back() {
	if p.dropped != nil {
		p.dropped.Stop()
	}
	p.dropped = nil
}
