package gameserver

import "slices"

// maxBanned is as many as a report may list.
const maxBanned = 1024

// Ban takes a player off the roster, and has the registry send them elsewhere from
// now on. The game must disconnect them. The latest 1,024 bans are kept.
func (s *Server) Ban(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leave(id)
	if !slices.Contains(s.banned, id) {
		s.banned, s.whole = append(s.banned[max(0, len(s.banned)+1-maxBanned):], id), true
		s.touch()
	}
}

// Unban undoes Ban.
func (s *Server) Unban(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.banned, id); i >= 0 {
		s.banned, s.whole = slices.Concat(s.banned[:i], s.banned[i+1:]), true
		s.touch()
	}
}
