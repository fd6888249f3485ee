package registry

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// maxDrains bounds the drained versions and hosts, which the config does not list.
const maxDrains = 2000

// Drain takes a datacenter or a host out of service, or closes a queue or a version
// to new tickets, or undoes either. It returns all that is drained.
func (r *Registry) Drain(request api.DrainRequest, now time.Duration) (api.Drains, *api.Error) {
	r.tick(now)
	// What has left the config can still be undrained.
	if !request.Undo || !r.ledger.IsDrained(request.Drain) {
		if err := r.checkDrain(request); err != nil {
			return api.Drains{}, err
		}
	}
	r.ledger.Commit(&ledger.Drained{Drain: request.Drain, Undo: request.Undo})
	for _, stored := range slices.Clone(r.ledger.Drains()) {
		if request.Undo && ledger.SameDrain(stored, request.Drain) { // as an earlier release spelt it
			r.ledger.Commit(&ledger.Drained{Drain: stored, Undo: true})
		}
	}
	r.sites.ReadDrains()
	ofHost, _, _ := strings.Cut(request.Host, "/")
	if s := r.sites.Find(cmp.Or(request.Datacenter, ofHost)); s != nil {
		r.queues.RecheckAll(s, r.now)
	}
	return api.Drains{Drains: append([]api.Drain{}, r.ledger.Drains()...)}, nil
}

func (r *Registry) checkDrain(request api.DrainRequest) *api.Error {
	d := request.Drain
	switch {
	case len(slices.DeleteFunc([]string{d.Datacenter, d.Host, d.Queue, d.Version}, func(s string) bool { return s == "" })) != 1:
		return api.ErrBadRequest.Errorf("name exactly one of datacenter, host, queue and version").In("body")
	case d.Datacenter != "" && r.sites.Find(d.Datacenter) == nil:
		return model.UnknownDatacenter(r.config.Directory, d.Datacenter)
	case len(d.Version) > api.MaxText:
		return api.ErrBadRequest.Errorf("is %d bytes long; the limit is %d", len(d.Version), api.MaxText).In("version")
	case len(r.ledger.Drains()) >= maxDrains && !request.Undo:
		return api.ErrBadRequest.Errorf("%d things are drained, which is the limit", maxDrains).In("body")
	case d.Host != "":
		return r.checkHost(d.Host)
	case d.Queue != "":
		_, err := r.config.Queue(d.Queue)
		return err
	}
	return nil
}

// checkHost accepts a host that has not reported, so that one can be drained before it starts.
func (r *Registry) checkHost(name string) *api.Error {
	datacenter, host, _ := strings.Cut(name, "/")
	switch s := r.sites.Find(datacenter); {
	case !api.ValidName(host):
		return api.ErrBadRequest.Errorf("must be DATACENTER/HOST, such as oregon/rack-1, not %q", name).In("host")
	case s == nil:
		return model.UnknownDatacenter(r.config.Directory, datacenter).In("host")
	case !s.Managed:
		return api.ErrBadRequest.Errorf("%s is not managed, and so has no hosts", s.Name).In("host")
	}
	return nil
}
