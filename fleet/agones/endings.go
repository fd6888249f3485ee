package agones

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const rewatchAfter = 250 * time.Millisecond

// unseen is the reason for a match whose server is found to have gone. What may not have been a crash is not held against its fleet.
const unseen = "its GameServer went while no manager was watching"

// Outbox implements [manager.Ender]. A match ends when its GameServer is no longer Allocated.
func (p *Provider) Outbox() *manager.Outbox { return p.config.Outbox }

// A follower turns what becomes of GameServers into endings. One goroutine owns it.
type follower struct {
	outbox  *manager.Outbox
	log     *slog.Logger
	matches map[string]*followed // by id
	hosts   map[string]*followed // by the name of each server that has one
}

type followed struct {
	manager.Ended      // as it will be told, unless more is learnt
	servers       int  // two, if a retry overtook a slow call
	released      bool // its last server was, so there is nothing to tell
}

// newFollower takes up the matches that the last manager followed, which may well go on.
func newFollower(outbox *manager.Outbox, log *slog.Logger) *follower {
	f := &follower{outbox: outbox, log: log, matches: map[string]*followed{}, hosts: map[string]*followed{}}
	for _, e := range outbox.Waiting() {
		if e.Reason == unseen {
			outbox.Postpone(e.Match)
			f.matches[e.Match] = &followed{Ended: e}
		}
	}
	return f
}

// follow resumes its watch where it broke off, and lists the servers anew only if Kubernetes has forgotten that point.
func (f *follower) follow(ctx context.Context, cluster *kubernetes) {
	complaints := rate.Sometimes{Interval: time.Minute}
	for version, pause := "", time.Duration(0); retry.Sleep(ctx, pause); {
		var err error
		if version == "" {
			version, err = f.catchUp(ctx, cluster)
		}
		if err == nil {
			version, err = cluster.watch(ctx, version, f.changed)
		}
		switch {
		case refusedWith(err) == http.StatusGone:
			version, pause = "", rewatchAfter
		case err == nil || ctx.Err() != nil:
			pause = rewatchAfter
		default:
			pause = retry.Backoff{First: rewatchAfter, Longest: probeEvery}.Next(pause)
			complaints.Do(func() {
				f.log.Error("cannot watch the GameServers, so their matches' endings are not seen", "error", err)
			})
		}
	}
}

func (f *follower) catchUp(ctx context.Context, cluster *kubernetes) (version string, err error) {
	listed := map[string]bool{}
	version, err = cluster.list(ctx, func(s gameServer) {
		listed[s.Metadata.Name] = true
		f.see(s, false)
	})
	if err != nil {
		return "", err
	}
	for name := range f.hosts {
		if !listed[name] {
			f.leave(name)
		}
	}
	for _, m := range f.matches {
		f.settle(m)
	}
	return version, nil
}

func (f *follower) changed(s gameServer, deleted bool) {
	had := f.hosts[s.Metadata.Name]
	f.see(s, deleted)
	f.settle(had)
}

// see takes a server's latest state.
func (f *follower) see(s gameServer, deleted bool) {
	name := s.Metadata.Name
	f.leave(name) // it may even have been made ready again, and have its next match
	roster, err := join.ParseRoster([]byte(s.Metadata.Annotations[RosterAnnotation]))
	if err != nil {
		return
	}
	how, reason := endingOf(s, deleted)
	switch m, released := f.matches[roster.ID], s.Metadata.Annotations[ReleasedAnnotation] == roster.ID; {
	case how == "" && !released:
		f.enter(name, roster.Match)
	case m == nil || m.servers > 0: // only its last server speaks for a match
	case released:
		m.released = true
	default:
		m.How, m.Reason = how, reason
	}
}

// endingOf returns "" for a server that still has its match. Agones shuts down one that is Unhealthy, so its first answer counts.
func endingOf(s gameServer, deleted bool) (how api.How, reason string) {
	switch state := s.Status.State; {
	case state == "Unhealthy" || state == "Error":
		return api.Crashed, "its GameServer is " + state
	case state != "Allocated":
		return api.Finished, "its GameServer is " + state
	case deleted:
		return api.Terminated, "its GameServer was deleted"
	}
	return "", ""
}

func (f *follower) enter(server string, match api.Match) {
	m := f.matches[match.ID]
	if m == nil {
		m = &followed{Ended: manager.Ended{Queue: match.Queue, Ending: api.Ending{Match: match.ID, How: api.Finished, Reason: unseen}}}
		f.matches[match.ID] = m
		f.stored(m, f.outbox.Foresee(m.Ended))
	}
	f.hosts[server], m.servers, m.released = m, m.servers+1, false
}

func (f *follower) leave(server string) {
	if m := f.hosts[server]; m != nil {
		delete(f.hosts, server)
		m.servers--
	}
}

// settle ends a match, if it has no server left.
func (f *follower) settle(m *followed) {
	if m == nil || m.servers > 0 {
		return
	}
	delete(f.matches, m.Match)
	if m.released {
		f.outbox.Forget(m.Match)
		return
	}
	if m.How == api.Crashed {
		f.log.Warn("a server failed during its match", "match", m.Match, "because", m.Reason)
	}
	f.stored(m, f.outbox.Add(m.Ended))
}

func (f *follower) stored(m *followed, err error) {
	if err != nil {
		f.log.Error("could not store an ending", "match", m.Match, "error", err)
	}
}
