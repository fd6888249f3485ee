package process

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/caucus/caucus/fleet/process/query"
	"github.com/caucus/caucus/registry/api"
)

const (
	askEvery        = 2 * time.Second // or more often, if a server may be empty only briefly
	askBootingEvery = 200 * time.Millisecond
	replyWithin     = time.Second
	commandWithin   = 10 * time.Second
	maxOutput       = 256 // bytes, of a query's command

	warnOfSilenceAfter = 10 * time.Second
)

// protocols are the queries that need no command.
var protocols = map[string]func(context.Context, netip.AddrPort) (int, error){"a2s": query.A2S, "quake3": query.Quake3}

// examineMatch stops a server that has run for too long, and keeps count of any other's players.
func (p *Provider) examineMatch(ctx context.Context, now time.Time, s *server) {
	if limit := p.config.StopAfter; limit > 0 && now.Sub(s.began) > limit {
		p.end(now, s, &api.Ending{How: api.Overran, Reason: fmt.Sprintf("its host stops a server after %v", limit)})
	} else if p.config.Query != "" {
		p.askIfDue(ctx, now, s, min(askEvery, p.config.EmptyFor/4))
	}
}

func (p *Provider) askIfDue(ctx context.Context, now time.Time, s *server, every time.Duration) {
	o := &s.occupancy
	if ctx.Err() != nil || o.asking || now.Sub(o.askedAt) < every {
		return
	}
	o.asking, o.askedAt = true, now
	asked := *s // which the query can use without the lock
	p.queries.Go(func() {
		players, err := p.ask(ctx, &asked)
		p.mu.Lock()
		defer p.mu.Unlock()
		o.asking, o.address = false, asked.occupancy.address
		switch {
		case s.state != busy || ctx.Err() != nil:
		case err != nil:
			p.unanswered(time.Now(), s, err)
		default:
			p.answered(time.Now(), s, players)
		}
	})
}

func (p *Provider) answered(now time.Time, s *server, players int) {
	if s.Booting {
		p.booted(now, s)
	}
	if players > 0 && !s.Played {
		s.Played = true
		_ = s.save() // or else the next manager may call the match abandoned
		p.log.Info("players have come", "server", s.id(), "match", s.match())
	}
	p.end(now, s, s.occupancy.answered(now, players, s.Played, p.config.EmptyFor))
}

func (p *Provider) unanswered(now time.Time, s *server, err error) {
	o, allowed := &s.occupancy, max(p.config.EmptyFor, p.config.BootTimeout)
	if o.fault = s.withoutPassword(err.Error()); s.Booting {
		return
	}
	p.end(now, s, o.unanswered(now, allowed))
	if !o.warned && (now.Sub(o.silentSince) >= warnOfSilenceAfter || s.state == stopping) {
		o.warned = true
		p.log.Warn("a server does not answer its query", "server", s.id(), "match", s.match(), "error", o.fault, "stopped_after", allowed)
	}
}

// end stops a match's server, unless the ending is nil.
func (p *Provider) end(now time.Time, s *server, ending *api.Ending) {
	if ending != nil {
		p.log.Info("stopping a server", "server", s.id(), "match", s.match(), "because", ending.Reason)
		s.stop(now, ending)
	}
}

func (p *Provider) ask(ctx context.Context, s *server) (players int, err error) {
	protocol, known := protocols[p.config.Query]
	if !known {
		return p.askByCommand(ctx, s)
	}
	if !s.occupancy.address.IsValid() {
		s.occupancy.address = listeners([]int{s.Port})[s.Port]
	}
	ctx, cancel := context.WithTimeout(ctx, replyWithin)
	defer cancel()
	return protocol(ctx, netip.AddrPortFrom(cmp.Or(s.occupancy.address, loopback), uint16(s.Port)))
}

// askByCommand confines the command as its server is, since it reads what the server writes.
func (p *Provider) askByCommand(ctx context.Context, s *server) (int, error) {
	command, err := s.filling.fill([]string{"/bin/sh", "-c", p.config.Query})
	if err != nil {
		return 0, err
	}
	log, err := os.Open(p.logFile(s))
	if err != nil {
		return 0, err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeout(ctx, commandWithin)
	defer cancel()

	var output, complaint head
	cmd := p.sandbox.Command(ctx, p.cell(s), command, p.environment(s))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, &output, &complaint, time.Second
	cmd.Cancel = func() error { signalGroup(cmd.Process.Pid, syscall.SIGKILL); return nil }
	// With status 1, grep -c says that it has counted none.
	if err := cmd.Run(); err != nil && (cmd.ProcessState.ExitCode() != 1 || strings.TrimSpace(string(output)) != "0") {
		return 0, fmt.Errorf("%w: %s", err, complaint)
	}
	players, err := strconv.ParseUint(strings.TrimSpace(string(output)), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("it printed %q, and not a number of players", output)
	}
	return int(players), nil
}

// A head keeps the beginning of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxOutput-len(*h))]...)
	return len(p), nil
}
