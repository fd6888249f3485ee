package registry

import (
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
)

// maxDrains bounds the drained versions, which the config does not list.
const maxDrains = 2000

// Drain takes a datacenter off the ballots, or closes a queue or a version to
// new tickets, or undoes either. It returns all that is drained.
func (r *Registry) Drain(request api.DrainRequest, now time.Duration) (api.Drains, *api.Error) {
	r.tick(now)
	// What has left the config can still be undrained.
	if !request.Undo || !r.isDrained(request.Drain) {
		if err := r.checkDrain(request); err != nil {
			return api.Drains{}, err
		}
	}
	r.commit(&Drained{request.Drain, request.Undo})
	r.markDrains()
	if s := r.site(request.Datacenter); s != nil {
		for _, q := range r.queues {
			for _, p := range q.sortedPools() {
				r.refresh(s, p.key.Version)
			}
		}
	}
	return api.Drains{Drains: append([]api.Drain{}, r.ledger.drains...)}, nil
}

func (r *Registry) checkDrain(request api.DrainRequest) *api.Error {
	d := request.Drain
	switch {
	case len(slices.DeleteFunc([]string{d.Datacenter, d.Queue, d.Version}, func(s string) bool { return s == "" })) != 1:
		return api.ErrBadRequest.Errorf("name exactly one of datacenter, queue and version").In("body")
	case d.Datacenter != "" && r.site(d.Datacenter) == nil:
		return api.ErrBadRequest.Errorf("no datacenter is named %.64q; the config has %s", d.Datacenter, model.Listed(r.config.Directory.Names())).In("datacenter")
	case len(d.Version) > api.MaxText:
		return api.ErrBadRequest.Errorf("is %d bytes long; the limit is %d", len(d.Version), api.MaxText).In("version")
	case len(r.ledger.drains) >= maxDrains && !request.Undo:
		return api.ErrBadRequest.Errorf("%d things are drained, which is the limit", maxDrains).In("body")
	case d.Queue != "":
		_, err := r.config.Queue(d.Queue)
		return err
	}
	return nil
}

func (r *Registry) markDrains() {
	for _, s := range r.sites {
		s.drained = r.isDrained(api.Drain{Datacenter: s.Name})
	}
}

func (r *Registry) isDrained(d api.Drain) bool {
	return slices.ContainsFunc(r.ledger.drains, func(other api.Drain) bool { return sameDrain(d, other) })
}

func sameDrain(a, b api.Drain) bool {
	return a.Version == b.Version && strings.EqualFold(a.Queue, b.Queue) && strings.EqualFold(a.Datacenter, b.Datacenter)
}
