package service

import (
	"time"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
)

// openEnded is the life of a token whose server may run for as long as it has players.
const openEnded = 365 * 24 * time.Hour

// serverToken returns the token of an allocation's server, or "" if the registry is not secured.
// It takes a signature, so the leader's goroutine must not call it.
func (s *Service) serverToken(a *api.Allocation) string {
	q, _ := s.config.Load().Queue(a.Queue)
	if s.options.ServerKey == nil || q == nil {
		return ""
	}
	// A world opens servers that no match began, and so that nothing follows or ends.
	world := q.Running != nil && q.Running.World != nil
	life := time.Duration(a.ConfirmWithin*float64(time.Second)) + q.EndsWithin(true) + ledger.EndingKept
	if world || q.Running != nil && q.MaxLength == 0 {
		life = openEnded
	}
	token, err := access.Scope{Datacenter: a.Datacenter, Queue: q.Name, Match: a.ID, Allocated: !world}.Issue(s.options.ServerKey, life)
	if err != nil {
		s.log.Error("cannot sign a game server's token", "match", a.ID, "error", err)
	}
	return token
}
