package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
)

const (
	roundEvery = 50 * time.Millisecond
	stopGrace  = 5 * time.Second // between SIGTERM and SIGKILL
)

// A server's id is its start time and port, so ids sort by age.
const idTime = "20060102-150405.000"

var serverID = regexp.MustCompile(`^\d{8}-\d{6}\.\d{3}-\d+$`)

// Run keeps each version at its target until ctx ends. Then it stops the spare
// servers, unless told to keep them, and leaves matches running.
func (p *Provider) Run(ctx context.Context) {
	defer p.dirLock.Close()
	rounds := time.Tick(roundEvery)
	for ; ctx.Err() == nil; <-rounds {
		p.round()
	}
	if p.config.KeepSpares {
		return
	}
	p.windDown()
	for giveUp := time.Now().Add(2 * stopGrace); p.round() > 0 && time.Now().Before(giveUp); {
		<-rounds
	}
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
func (p *Provider) round() (stillStopping int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, pool := range p.pools {
		p.watch(now, pool)
		for _, s := range pool.surplus() {
			p.log.Info("stopping a spare server", "server", s.id())
			s.stop(now)
		}
		p.grow(now, pool)
		stillStopping += pool.count(stopping)
	}
	return stillStopping
}

func (p *Provider) grow(now time.Time, pool *pool) {
	for range pool.toStart(now) {
		port, ok := p.ports.next()
		if !ok {
			// This is no failure to back off from: the next port to come free is wanted at once.
			p.outOfPorts.Do(func() {
				p.log.Warn("more servers are wanted, but every port is in use", "first", p.ports.First, "last", p.ports.Last)
			})
			return
		}
		if err := p.start(now, pool, port); err != nil {
			p.fail(now, pool, "could not start a server", "error", err)
			return
		}
	}
}

// watch notes what a pool's servers have done since the last round.
func (p *Provider) watch(now time.Time, pool *pool) {
	before := len(pool.servers)
	pool.servers = slices.DeleteFunc(pool.servers, func(s *server) bool {
		exited, how := s.exited()
		switch {
		case exited:
			p.reap(now, pool, s, how)
		case s.spare():
			p.examine(now, pool, s)
		case s.state == stopping && now.Sub(s.Stopped) > stopGrace:
			signalGroup(s.PID, syscall.SIGKILL)
		}
		return exited
	})
	if len(pool.servers) < before {
		p.pruneLogs()
	}
}

// examine judges a spare server by its ready file. One with a match is never
// judged: however ill it looks, it may have players.
func (p *Provider) examine(now time.Time, pool *pool, s *server) {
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
		s.stop(now)
		p.fail(now, pool, "replacing a server", "because", fault, "log", p.logFile(s))
	}
}

func (p *Provider) reap(now time.Time, pool *pool, s *server, how error) {
	switch {
	case s.spare():
		p.fail(now, pool, "a server exited before it had a match", "error", how, "log", p.logFile(s))
	case s.state == busy && how != nil:
		p.log.Warn("a server failed during its match", "match", s.match, "error", how, "log", p.logFile(s))
	case s.state == busy:
		p.log.Info("match ended", "server", s.id(), "match", s.match)
	}
	if s.state == busy && len(p.finished) < maxFinished {
		p.finished = append(p.finished, api.Match{ID: s.match, Queue: s.queue})
	}
	delete(p.ports.inUse, s.Port)
	_ = os.Chtimes(p.logFile(s), now, now) // logs are pruned in order of exit
	_ = os.RemoveAll(s.dir)                // or else the next Open does
}

func (p *Provider) fail(now time.Time, pool *pool, what string, attrs ...any) {
	pool.failed(now)
	p.log.Warn(what, append(attrs, "version", pool.version, "pause", pool.pause)...)
}

func (p *Provider) start(now time.Time, pool *pool, port int) (err error) {
	s := &server{
		dir: filepath.Join(p.serversDir(), fmt.Sprintf("%s-%d", now.UTC().Format(idTime), port)),
		record: record{
			Format: recordFormat, Version: pool.version, Started: now,
			Port: port, Address: net.JoinHostPort(p.config.Host, strconv.Itoa(port)),
		},
	}
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(s.dir), os.RemoveAll(p.logFile(s)))
		}
	}()
	// A file, since a pipe would break when the manager goes.
	output, err := os.OpenFile(p.logFile(s), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()

	command := p.config.command(s.Version, port)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = output, output, p.environment(s)
	if err := s.start(cmd); err != nil {
		return err
	}
	pool.servers, p.ports.inUse[port] = append(pool.servers, s), true
	return nil
}

func (p *Provider) environment(s *server) []string {
	return append(slices.Concat(os.Environ(), p.config.Env),
		join.EnvServer+"="+s.id(),
		join.EnvDatacenter+"="+p.config.Datacenter,
		join.EnvVersion+"="+s.Version,
		join.EnvKind+"="+p.config.Kind,
		join.EnvPort+"="+strconv.Itoa(s.Port),
		join.EnvAddress+"="+s.Address,
		join.EnvReadyFile+"="+s.path(readyFile),
		join.EnvRosterFile+"="+s.path(rosterFile),
	)
}
