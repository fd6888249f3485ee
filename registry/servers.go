package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Hear takes a game server's report or update. Unless it returns a refusal,
// which changes nothing, an [Order] to inbox follows.
func (r *Registry) Hear(m *model.ServerMessage, inbox string, now time.Duration) *api.Error {
	if id, _ := m.Server(); r.mayYetName(id) { // or its result would count in place of that match's
		return api.ErrForbidden.Errorf("is an id that the registry keeps for a match; choose another").In("server")
	}
	q := r.queues.Find(m.Queue.Name)
	heard, err := q.Hear(m, r.tick(now))
	if err == nil && m.Stopped {
		err = r.End(m.Queue, r.sites.All[m.Update.Datacenter].Name, api.Ending{Match: m.Update.Server}, r.now)
	}
	if err == nil {
		r.placeSome(q.Fill) // a seat that has opened is for those who wait, not for the next to come
		q.Answer(heard, inbox)
	}
	return err
}

// Rank scores the running servers for a request, and queues nobody.
func (r *Registry) Rank(request model.Request, now time.Duration) (api.Ranking, *api.Error) {
	if err := request.Closed[request.Queue.Name]; err != nil {
		return api.Ranking{}, err
	}
	return r.queues.Find(request.Queue.Name).Rank(request, r.tick(now))
}
