package registry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// An admission is a new ticket, with entries in those of its queues that will have it.
type admission struct {
	*ticket
	queue   string // its own, as the config spells it
	also    []model.Alternative
	ignored map[string]string // why each of the others will not, by name
}

// admit refuses a new ticket if its own queue is closed, or if it could play in none.
func (r *Registry) admit(request model.Request, sender string, overloaded bool) (a admission, err *api.Error) {
	a.ticket = new(ticket)
	own := r.queues.Find(request.Queue.Name)
	if len(request.Also) > 0 {
		a.ignored = map[string]string{}
	}
	for _, other := range request.Also {
		if err := r.checkOpen(other.Queue, request, sender); err != nil {
			a.ignored[other.Queue] = err.Message
		} else {
			a.also = append(a.also, other)
		}
	}
	var unfit map[string]string
	if a.entries, unfit, err = r.queues.Admit(own, request.Members, a.also); err != nil {
		return a, err
	}
	a.queue = own.Name
	maps.Copy(a.ignored, unfit)

	err = cmp.Or(r.checkOpen(own.Name, request, sender), a.entries.CheckJoin(request, r.now))
	switch limit := r.config.Limits.Tickets; {
	case err != nil && err.Code != api.ErrBusy: // it will outlast any overload
	case overloaded:
		err = api.ErrBusy.Errorf("the registry is behind with its requests").RetryIn(RetryWhenBusy)
	case r.ledger.Waiting() >= limit:
		err = api.ErrBusy.Errorf("%d tickets are waiting, which is the limit", limit).RetryIn(RetryWhenBusy)
	}
	return a, err
}

// checkOpen says why a queue cannot take a new ticket now.
func (r *Registry) checkOpen(queue string, request model.Request, sender string) *api.Error {
	q, version := r.queues.Find(queue), request.Version
	switch {
	case q == nil:
		return api.ErrUnknownQueue.Errorf("%.64q is not in this shard", queue).In("queue")
	case r.ledger.IsDrained(api.Drain{Queue: queue}):
		return api.ErrDraining.Errorf("%s is being drained", queue).In("queue")
	case r.ledger.IsDrained(api.Drain{Version: version}):
		return api.ErrDraining.Errorf("%q is being drained", version).In("version")
	}
	if err := r.checkCooldowns(q.Queue, request.Members); err != nil {
		return err
	}
	if err := q.CheckRoom(version, sender, r.config.Limits.Versions); err != nil {
		return err.RetryIn(RetryWhenBusy)
	}
	return nil
}

// notEntered says why a waiting ticket is not in the queues that its renewal names.
func (r *Registry) notEntered(t *ticket, request model.Request) map[string]string {
	if len(request.Also) == 0 {
		return nil
	}
	missing := []string{request.Queue.Name}
	for _, other := range request.Also {
		missing = append(missing, other.Queue)
	}
	if missing = slices.DeleteFunc(missing, t.entries.AreIn); len(missing) == 0 {
		return nil
	}
	a, _ := r.admit(request, "", false) // for its reasons alone
	why := map[string]string{}
	for _, name := range missing {
		why[name] = cmp.Or(a.ignored[name], "the ticket was registered without it; cancel that first")
	}
	return why
}

// Estimate returns what a request could expect if it were registered now. It
// queues nobody, and refuses what Register would refuse for any reason but load.
func (r *Registry) Estimate(request model.Request, now time.Duration) (api.Estimate, *api.Error) {
	r.tick(now)
	a, err := r.admit(request, "", false)
	if err != nil && err.Code != api.ErrBusy {
		return api.Estimate{}, err
	}
	estimate := a.entries.Preview(request.Members, request.Version, r.now)
	estimate.Ignored, estimate.IgnoredQueues = request.Ignored, a.ignored
	return estimate, nil
}
