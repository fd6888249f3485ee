// Package bench runs the real registry in virtual time: on a recorded trace, or
// on the players of a synthetic world.
package bench

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

// A simulator is every shard of a config, in a world with free servers
// everywhere, none of them running, and players who renew their leases and
// accept every match.
type simulator struct {
	config  *registry.Config
	names   []string
	shards  []*registry.Registry
	now     time.Duration
	outcome func(*registry.Ended)
}

func newSimulator(config *registry.Config, outcome func(*registry.Ended)) *simulator {
	s := &simulator{config: idealize(config), names: config.Shards(), outcome: outcome}
	for i, name := range s.names {
		term := ""
		if i > 0 {
			term = strconv.Itoa(i) + "-"
		}
		s.shards = append(s.shards, registry.New(s.config, name, registry.NewLedger(), term, 0))
	}
	return s
}

func idealize(config *registry.Config) *registry.Config {
	ideal := *config
	ideal.Datacenters, ideal.Queues = slices.Clone(config.Datacenters), nil
	for i := range ideal.Datacenters {
		ideal.Datacenters[i].Managed = false
	}
	for _, q := range config.Queues {
		q := *q
		if q.Lease, q.ReadyCheck, q.Running = 0, 0, nil; q.Ratings && q.DefaultSkill == nil {
			q.DefaultSkill = new(float64(meanSkill))
		}
		ideal.Queues = append(ideal.Queues, &q)
	}
	return &ideal
}

func (s *simulator) register(request registry.Request) *api.Error {
	shard := s.shardOf(request.Queue)
	defer s.collect(shard)
	request.Wait = 0
	if q := request.Queue; q.Rules.Lineup.Leagues != nil {
		leagues := leaguesOf(q)
		for i := range request.Members {
			m := &request.Members[i]
			m.Wish().League = leagues.Of(m.Skill)
		}
	}
	for _, other := range request.Also {
		if q, _ := s.config.Queue(other.Queue); q != nil && q.Rules.Lineup.Leagues != nil {
			leagues := leaguesOf(q)
			for i := range other.Strengths {
				other.Strengths[i].League = leagues.Of(other.Strengths[i].Skill)
			}
		}
	}
	return shard.Register(request, "", false, s.now)
}

// leaguesOf returns a new queue's leagues. No results are played out, so they stay.
func leaguesOf(q *registry.Queue) rating.Leagues { return rating.Seats{}.Leagues(q.Leagues) }

func (s *simulator) cancel(q *registry.Queue, c api.Cancellation) *api.Error {
	shard := s.shardOf(q)
	defer s.collect(shard)
	_, err := shard.Cancel(q, c, s.now)
	return err
}

// advance does all that falls due up to a time.
func (s *simulator) advance(to time.Duration) {
	for shard := s.soonest(); shard.Wake() <= to; shard = s.soonest() {
		s.wake(shard)
	}
	s.now = to
}

// finish runs until every ticket has ended, as each does by its timeout.
func (s *simulator) finish() {
	for slices.ContainsFunc(s.shards, func(shard *registry.Registry) bool { return shard.Waiting() > 0 }) {
		s.wake(s.soonest())
	}
}

func (s *simulator) soonest() *registry.Registry {
	return slices.MinFunc(s.shards, func(a, b *registry.Registry) int { return cmp.Compare(a.Wake(), b.Wake()) })
}

func (s *simulator) wake(shard *registry.Registry) {
	s.now = max(s.now, shard.Wake())
	shard.Advance(s.now)
	s.collect(shard)
}

func (s *simulator) collect(shard *registry.Registry) {
	var matches []string
	for _, record := range shard.Effects().Records {
		if e, ok := record.(*registry.Ended); ok {
			if s.outcome(e); e.Match != nil {
				matches = append(matches, e.Match.ID)
			}
		}
	}
	for _, match := range matches {
		shard.Delivered(match)
	}
}

func (s *simulator) shardOf(q *registry.Queue) *registry.Registry {
	return s.shards[slices.Index(s.names, q.Shard)]
}
