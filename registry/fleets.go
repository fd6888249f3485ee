package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
)

// Report takes a fleet manager's count of its servers.
func (r *Registry) Report(c api.Capacity, now time.Duration) { r.sites.Report(c, r.tick(now)) }

// Overhear takes another shard's scaling signal. Each shard adds the others'
// demand to its own, so every signal is a total.
func (r *Registry) Overhear(scale api.Scale, now time.Duration) { r.sites.Overhear(scale, r.tick(now)) }

// Delivered notes that a match's allocation is stored for its fleet.
func (r *Registry) Delivered(match string) {
	if p := r.proposals[match]; p != nil {
		p.inStream = true
	} else if r.ledger.IsUndelivered(match) {
		r.ledger.Commit(&ledger.Delivered{Match: match})
	}
}

// Confirm takes a fleet manager's answer to an allocation. It may be repeated.
func (r *Registry) Confirm(datacenter string, c api.Confirmation, now time.Duration) api.Verdict {
	r.tick(now)
	site := r.sites.Find(datacenter)
	switch p := r.proposal(c.Match); {
	case p == nil || p.site != site || len(p.Unready) > 0:
	case c.Refused != "":
		r.retry(p, sites.Refused, site.Name+" refused: "+c.Refused)
	default:
		m := *p.Match
		m.Address, m.Server, m.Secret, m.Password = c.Address, c.Server, c.Secret, c.Password
		r.settle(p, sites.Confirmed)
		r.start(&m, p.queue, site, p.tickets, p.delivery())
	}

	e := r.ledger.Started(c.Match)
	if e == nil {
		return api.Verdict{Match: c.Match, Keep: site != nil && r.queues.Needs(site, c.Match)}
	}
	// A refusal that follows the confirmation must not free a server in use.
	same := c.Refused != "" || c.Address == e.Match.Address && c.Server == e.Match.Server
	return api.Verdict{Match: c.Match, Keep: same && r.sites.Find(e.Match.Datacenter) == site}
}
