package service

import (
	"context"
	"sync"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/rating/ledger"
)

// ratings has a ledger for each of a shard's queues that keeps its own. They
// last from term to term, so that a new leader has its ratings in memory.
type ratings struct {
	config  *registry.Config
	running map[ratedQueue]runningLedger
	done    sync.WaitGroup
}

type ratedQueue struct {
	name    string
	leagues int
}

type runningLedger struct {
	*ledger.Ledger
	leading bool
	stop    context.CancelFunc
	stopped chan struct{}
}

// keep starts and stops ledgers to suit a config and the process's part in the shard. It never waits.
func (r *ratings) keep(s *shard, config *registry.Config, leading bool) {
	before := r.running
	r.config, r.running = config, map[ratedQueue]runningLedger{}
	for _, q := range config.QueuesOf(s.name) {
		if key := (ratedQueue{q.Name, q.Leagues}); q.Ratings {
			r.running[key] = r.run(s, key, before[key], leading)
			delete(before, key)
		}
	}
	for _, unwanted := range before {
		unwanted.stop()
	}
}

func (r *ratings) run(s *shard, q ratedQueue, was runningLedger, leading bool) runningLedger {
	switch {
	case was.Ledger == nil:
		was.Ledger = ledger.New(s.service.conn, ledger.Config{Queue: q.name, Leagues: q.leagues, Replicas: s.service.replicas(), Log: s.log})
	case was.leading == leading:
		return was
	default:
		was.stop()
	}
	ctx, stop := context.WithCancel(context.Background())
	l := runningLedger{was.Ledger, leading, stop, make(chan struct{})}
	r.done.Go(func() {
		defer close(l.stopped)
		if was.stopped != nil {
			<-was.stopped
		}
		if !leading {
			l.Follow(ctx)
		} else if err := l.Run(ctx); err != nil {
			s.log.Error("the ratings cannot be read, so the queue takes no new tickets", "queue", q.name, "error", err)
		}
	})
	return l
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
