package service

import (
	"context"
	"sync"
	"time"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// watchLeader has a standby look for its shard's leader, until the function that
// it returns is called. That reports whether requests were being refused for lack of one.
func (s *shard) watchLeader(ctx context.Context) (stop func() (refused bool)) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	var refused bool
	watching.Go(func() {
		defer s.health.leaderUnreachable.Store(false)
		for began := time.Now(); retry.Sleep(ctx, 2*reportEvery); {
			unreachable := !s.service.peers.say(s.name, func(r shardReport) bool { return r.Leads })
			// The cut may hide the journal too, whose writes only the other processes then see.
			writing := func(r shardReport) bool { return r.Writer != "" }
			s.health.leaderUnreachable.Store(unreachable && (writing(s.health.report()) || s.service.peers.say(s.name, writing)))
			if unreachable && time.Since(began) > stalledAfter && s.leaderless() && ctx.Err() == nil {
				s.refuseWhileLeaderless(ctx)
				refused = true
			}
		}
	})
	return func() bool {
		cancel()
		watching.Wait()
		return refused
	}
}

// leaderless reports whether no process knows of a leader, and the journal has been silent for longer than a failover takes.
func (s *shard) leaderless() bool {
	silent := !s.health.inTouch.ever() || s.health.inTouch.silentFor(stalledAfter)
	// With a config that differs, it might refuse what another shard serves.
	return silent && !s.service.differs.Load() && !s.service.peers.say(s.name, func(r shardReport) bool { return r.Leads || r.Writer != "" })
}

// refuseWhileLeaderless tells clients why nobody can serve them, where they would otherwise hear nothing.
func (s *shard) refuseWhileLeaderless(ctx context.Context) {
	in, err := newIntake(s, nil)
	defer in.close()
	if err != nil {
		return
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reading.Go(func() { in.run(ctx) })
	for due := time.Tick(reportEvery); ctx.Err() == nil; {
		select {
		case c := <-in.calls:
			if !s.leaderless() {
				return
			}
			in.turnAway(c, s.unwritable("no registry can take over the journal yet"))
		case <-due:
			if !s.leaderless() {
				return
			}
		case <-ctx.Done():
		}
	}
}

// unwritable returns a refusal that adds its cause, if that is known, to what cannot be done.
func (s *shard) unwritable(what string) *api.Error {
	if cause := s.service.diskTrouble.Load(); cause != nil {
		what += ": " + *cause + " cannot write to its disk"
	}
	return api.ErrBusy.Errorf("%s", what).RetryIn(registry.RetryWhenBusy / 2)
}
