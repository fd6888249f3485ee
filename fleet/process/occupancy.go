package process

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// An occupancy is what this manager's queries have found on a server that has a match.
type occupancy struct {
	asking  bool
	askedAt time.Time
	address netip.Addr // on which the server listens, once that is known

	emptySince  time.Time // the first answer of "nobody" since the last player, or zero
	silentSince time.Time // the first query that failed since the last answer, or zero
	fault       string    // of the last that failed
	warned      bool
}

// answered takes a count, and returns how the match has ended, or nil. Only an answer shows a server to be empty.
func (o *occupancy) answered(now time.Time, players int, played bool, allowed time.Duration) *api.Ending {
	o.silentSince = time.Time{}
	switch {
	case players > 0:
		o.emptySince = time.Time{}
	case o.emptySince.IsZero():
		o.emptySince = now
	case now.Sub(o.emptySince) < allowed:
	case played:
		return &api.Ending{How: api.Finished, Reason: fmt.Sprintf("its server was empty for %v", allowed)}
	default:
		return &api.Ending{How: api.Abandoned, Reason: fmt.Sprintf("nobody came within %v", allowed)}
	}
	return nil
}

// unanswered is answered for a query that failed. A server may be deaf while it loads a map, but not for good.
func (o *occupancy) unanswered(now time.Time, allowed time.Duration) *api.Ending {
	if o.silentSince.IsZero() {
		o.silentSince = now
	}
	if now.Sub(o.silentSince) < allowed {
		return nil
	}
	return &api.Ending{How: api.Crashed, Reason: fmt.Sprintf("its server answered no query for %v", allowed)}
}
