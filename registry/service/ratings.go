package service

import (
	"context"
	"maps"
	"sync"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/rating/ledger"
)

// ratings runs a rating ledger for each of a leader's queues that keeps its own.
type ratings struct {
	running map[ratedQueue]runningLedger
	done    sync.WaitGroup
}

type ratedQueue struct {
	name    string
	leagues int
}

type runningLedger struct {
	*ledger.Ledger
	stop context.CancelFunc
}

// follow starts and stops ledgers to suit a config.
func (r *ratings) follow(s *shard, config *registry.Config) {
	unwanted := maps.Clone(r.running)
	r.running = map[ratedQueue]runningLedger{}
	for _, q := range config.QueuesOf(s.name) {
		key := ratedQueue{q.Name, q.Leagues}
		if running, ok := unwanted[key]; ok && q.Ratings {
			r.running[key] = running
			delete(unwanted, key)
		} else if q.Ratings {
			r.running[key] = r.start(s, q)
		}
	}
	for _, running := range unwanted {
		running.stop()
	}
}

func (r *ratings) start(s *shard, q *registry.Queue) runningLedger {
	l := ledger.New(s.service.conn, ledger.Config{Queue: q.Name, Leagues: q.Leagues, Replicas: s.service.replicas(), Log: s.log})
	ctx, stop := context.WithCancel(context.Background())
	r.done.Go(func() {
		if err := l.Run(ctx); err != nil {
			s.log.Error("the ratings cannot be read, so the queue takes no new tickets", "queue", q.Name, "error", err)
		}
	})
	return runningLedger{l, stop}
}

func (r *ratings) close() {
	for _, running := range r.running {
		running.stop()
	}
	r.done.Wait()
}

// rate gives a request's players their ratings. Those are in memory, so it never
// waits: it returns false while they are still being read.
func (r *ratings) rate(request registry.Request) bool {
	q := request.Queue
	if !q.Ratings {
		return true
	}
	for i := range request.Members {
		m := &request.Members[i]
		skill, league, ok := r.running[ratedQueue{q.Name, q.Leagues}].Lookup(m.ID)
		if !ok {
			return false
		}
		if m.Skill = skill; q.Rules.Lineup.Leagues != nil {
			m.Wish().League = league
		}
	}
	return true
}
