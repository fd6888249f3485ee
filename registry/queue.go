package registry

import (
	"strings"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
)

// A queue is a [Queue] at work.
type queue struct {
	*Queue
	pools   map[string]*pool // by version
	waiting int              // players
	running *running         // nil unless it has running servers
	tally   queueTally
}

// queue returns nil unless this shard has the queue.
func (r *Registry) queue(name string) *queue {
	for _, q := range r.queues {
		if len(q.Name) == len(name) && strings.EqualFold(q.Name, name) {
			return q
		}
	}
	return nil
}

// admit readies a ticket for this queue's rules, or says why it could never play.
func admit(q *Queue, t *ticket, config *Config) *api.Error {
	for i := range t.Players {
		traits, err := model.Traits(q, t.member(i).Wishes)
		if err != nil {
			return err
		}
		t.Players[i].Traits = traits
	}
	if err := q.Rules.Lineup.Admit(&t.Party); err != nil {
		return api.ErrBadRequest.Errorf("%v", err).In("party")
	}

	nearest, ping := t.Pings.Best()
	limit := q.Rules.MaxPing.Milliseconds()
	switch {
	case ping <= q.Rules.MaxPing:
		return nil
	case len(t.Players) > 1:
		return api.ErrNoDatacenter.Errorf("no datacenter is within max_ping (%v ms) of every member", limit).In("party")
	case ping == datacenter.Unreachable:
		return api.ErrNoDatacenter.Errorf("none is to a known datacenter within max_ping (%v ms); the config has %s",
			limit, model.Listed(config.Directory.Names())).In("pings")
	}
	return api.ErrNoDatacenter.Errorf("the best is %v ms, to %s, but max_ping is %v ms",
		ping.Milliseconds(), config.Directory.Name(nearest), limit).In("pings")
}
