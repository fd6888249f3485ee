package process

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

const (
	roundEvery = 50 * time.Millisecond
	stopGrace  = 5 * time.Second // between SIGTERM and SIGKILL
)

// Run keeps each version at its target until ctx ends. Then it stops the spare
// servers, unless told to keep them, and leaves matches running.
func (p *Provider) Run(ctx context.Context) {
	defer p.dirLock.Close()
	defer p.queries.Wait()
	p.setRunning(true)
	defer p.setRunning(false)
	rounds := time.Tick(roundEvery)
	for ; ctx.Err() == nil; <-rounds {
		p.round(ctx)
	}
	if p.config.KeepSpares {
		return
	}
	p.windDown()
	for giveUp := time.Now().Add(2 * stopGrace); p.round(ctx) > 0 && time.Now().Before(giveUp); {
		<-rounds
	}
}

func (p *Provider) setRunning(running bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = running
	p.endRound()
}

// windDown sets every target to zero for good: the manager may yet pass on a signal.
func (p *Provider) windDown() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closing = true
	for _, pool := range p.pools {
		pool.desired = 0
	}
}

// round brings every pool up to date, and returns how many servers are stopping.
func (p *Provider) round(ctx context.Context) (stillStopping int) {
	open := listeners(p.bootingPorts()) // which can be slow, and so is done without the lock
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.endRound()
	now := time.Now()
	p.coverAnew(now)
	for _, pool := range p.pools {
		p.watch(ctx, now, pool, open)
		for _, s := range pool.surplus() {
			p.log.Info("stopping a spare server", "server", s.id())
			s.stop(now, nil)
		}
		stillStopping += pool.count(stopping)
	}
	p.grow(now, stillStopping)
	return stillStopping
}

func (p *Provider) endRound() {
	close(p.roundOver)
	p.roundOver = make(chan struct{})
}

// grow starts servers, each for the pool that needs it most. So many ports will soon be free.
func (p *Provider) grow(now time.Time, soonFree int) {
	for range startsAtOnce {
		short := slices.DeleteFunc(slices.Clone(p.pools), func(pool *pool) bool { return pool.toStart(now) <= 0 })
		if len(short) == 0 {
			return
		}
		pool := slices.MinFunc(short, byNeed)
		port, ok := p.ports.next()
		if !ok {
			// This is no failure to back off from: the next port to come free is wanted at once.
			p.outOfPorts.Do(func() {
				p.log.Warn("more servers are wanted, but every port is in use", "first", p.ports.First, "last", p.ports.Last)
			})
			if s := givesWay(p.pools, pool); s != nil && soonFree == 0 {
				p.log.Info("stopping a spare server", "server", s.id(), "for_version", pool.version)
				s.stop(now, nil)
			}
			return
		}
		if err := p.start(now, pool, p.newServer(now, pool, port), nil); err != nil {
			p.fail(now, pool, "could not start a server", "error", err)
		}
	}
}

// watch notes what a pool's servers have done since the last round.
func (p *Provider) watch(ctx context.Context, now time.Time, pool *pool, open map[int]netip.Addr) {
	before := len(pool.servers)
	pool.servers = slices.DeleteFunc(pool.servers, func(s *server) bool {
		p.blankPassword(s)
		how, exited := s.exit()
		switch {
		case exited:
			p.reap(now, pool, s, how)
		case s.spare():
			p.examineSpare(now, pool, s)
		case s.state == busy && s.Booting:
			p.examineBooting(ctx, now, s, open[s.Port])
		case s.state == busy:
			p.examineMatch(ctx, now, s)
		case now.Sub(s.Stopped) > stopGrace:
			signalGroup(s.PID, syscall.SIGKILL)
		}
		return exited
	})
	if len(pool.servers) < before {
		p.pruneLogs()
	}
}

// examineSpare judges a server by its ready file. One with a match is never judged
// so: a game that is being played has better things to do than touch it.
func (p *Provider) examineSpare(now time.Time, pool *pool, s *server) {
	var fault string
	switch beat, saysReady := s.lastBeat(); {
	case saysReady && p.config.Heartbeat > 0 && now.Sub(beat) > p.config.Heartbeat:
		fault = "its heartbeat stopped"
	case saysReady && s.state == starting:
		s.state, pool.suspect = ready, false
		p.log.Info("server is ready", "server", s.id(), "version", s.Version)
	case !saysReady && s.state == ready:
		fault = "it removed its ready file"
	case !saysReady && now.Sub(s.Started) > p.config.BootTimeout:
		fault = fmt.Sprintf("it did not create $%s within %v", join.EnvReadyFile, p.config.BootTimeout)
	}
	if fault != "" {
		s.stop(now, nil)
		p.fail(now, pool, "replacing a server", "because", fault, "log", p.logFile(s))
	}
}

func (p *Provider) reap(now time.Time, pool *pool, s *server, how exit) {
	if s.spare() {
		p.fail(now, pool, "a server exited before it had a match", "how", how, "log", p.logFile(s))
	} else if s.state == busy && s.Booting {
		s.failure = fmt.Errorf("the server exited as it booted: %v", how)
		p.log.Warn("a server exited as it booted", "match", s.match(), "how", how, "log", p.logFile(s))
	}
	delete(p.ports.inUse, s.Port)
	p.bury(now, s, how)
}

// bury has the registry told of a server's match, and only then forgets the server.
func (p *Provider) bury(now time.Time, s *server, how exit) {
	ending := s.Ending
	if s.state == busy && !s.Booting {
		ending = how.ending()
	}
	s.state = gone
	p.blankPassword(s)
	_ = os.Chtimes(p.logFile(s), now, now) // logs are pruned in order of exit
	if ending != nil {
		if ending.Match = s.match(); ending.How == api.Crashed {
			p.log.Warn("a server failed during its match", "match", s.match(), "because", ending.Reason, "log", p.logFile(s))
		} else {
			p.log.Info("match ended", "server", s.id(), "match", s.match(), "how", ending.How)
		}
		if err := p.outbox.Add(manager.Ended{Queue: s.filling.queue, Ending: *ending}); err != nil {
			p.log.Error("could not store an ending", "match", s.match(), "error", err)
			return // the next manager finds the server's directory instead
		}
	}
	s.remove()
}

func (p *Provider) fail(now time.Time, pool *pool, what string, attrs ...any) {
	pool.failed(now)
	p.log.Warn(what, append(attrs, "version", pool.version, "pause", pool.pause)...)
}
