package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Result takes a match's result, which ends the match unless it is for one round.
// It may be repeated.
func (r *Registry) Result(queue string, result *api.Result, now time.Duration) {
	r.tick(now)
	q := r.queues.Find(queue)
	if q == nil {
		return
	}
	if result.Round == 0 {
		q.Finish(result.Match, slices.Concat(result.Teams...))
	}
	r.events.Result(q.Name, result, r.now)
	for _, player := range result.Leavers {
		r.left(q.Queue, player, offence(result.Match, result.Round))
	}
}

// End takes a datacenter's word that one of a queue's matches is over. It may be repeated.
func (r *Registry) End(q *model.Queue, datacenter, match string, now time.Duration) *api.Error {
	site := r.sites.Find(datacenter)
	if site == nil {
		return model.UnknownDatacenter(r.config.Directory, datacenter)
	}
	err := r.queues.Find(q.Name).End(site, match, r.tick(now))
	if err == nil {
		r.events.Ended(q.Name, site.Name, match, r.now)
	}
	return err
}
