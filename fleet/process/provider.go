// Package process runs each game server as a process on this host.
//
// Servers and the provider talk through files, and servers run in sessions of
// their own. So a match outlives its manager, and the next one takes it over.
// The game's side of this is [join.Await].
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// A Provider is a [manager.Provider]. It starts and watches servers only during Run.
type Provider struct {
	config     Config
	log        *slog.Logger
	outOfPorts rate.Sometimes
	dirLock    *os.File

	mu       sync.Mutex
	pools    []*pool
	ports    portRing
	closing  bool
	finished []api.Match // and not yet asked for
}

// Open locks the directory, and takes over the servers that are running in it.
// Run must follow, and unlocks it.
func Open(config Config) (_ *Provider, err error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	p := &Provider{
		config: config, log: cmp.Or(config.Log, slog.Default()), outOfPorts: rate.Sometimes{Interval: time.Minute},
		ports: portRing{Ports: config.Ports, inUse: map[int]bool{}},
	}
	p.offer(config.Versions)
	if err := errors.Join(os.MkdirAll(p.serversDir(), 0o700), os.MkdirAll(p.logsDir(), 0o700)); err != nil {
		return nil, err
	}
	if p.dirLock, err = lock(filepath.Join(config.Dir, lockFile)); errors.Is(err, errLocked) {
		return nil, fmt.Errorf("another fleet manager is using %s", config.Dir)
	} else if err != nil {
		return nil, err
	}
	if err := p.adoptAll(); err != nil {
		p.dirLock.Close()
		return nil, err
	}
	return p, nil
}

func (p *Provider) serversDir() string { return filepath.Join(p.config.Dir, "servers") }

func (p *Provider) adoptAll() error {
	entries, err := os.ReadDir(p.serversDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !serverID.MatchString(entry.Name()) {
			continue // not ours to delete
		}
		dir := filepath.Join(p.serversDir(), entry.Name())
		s, err := adopt(dir)
		if err != nil {
			return fmt.Errorf("take over the server in %s: %w", dir, err)
		} else if s == nil {
			continue
		}
		pool := p.poolOf(s.Version)
		pool.servers = append(pool.servers, s)
		p.ports.inUse[s.Port] = true
		p.log.Info("took over a server", "server", s.id(), "version", s.Version, "match", s.match)
	}
	// Servers that were ready must count as such in the very first report.
	for _, pool := range p.pools {
		p.watch(time.Now(), pool)
	}
	return nil
}

// SetVersions changes the versions that are run. One that is left out loses its
// spare servers, and its matches finish. After an error nothing has changed.
func (p *Provider) SetVersions(versions []string) error {
	config := p.config
	config.Versions = versions
	if err := config.validate(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closing {
		p.offer(versions)
	}
	return nil
}

func (p *Provider) offer(versions []string) {
	for _, pool := range p.pools {
		if !slices.Contains(versions, pool.version) {
			pool.offered, pool.desired = false, 0
		}
	}
	p.pools = slices.DeleteFunc(p.pools, func(pool *pool) bool { return !pool.offered && len(pool.servers) == 0 })
	for _, version := range versions {
		if pool := p.poolOf(version); !pool.offered {
			pool.offered, pool.desired = true, undecided
		}
	}
}

// poolOf adds a pool, which is not offered, if the version has none.
func (p *Provider) poolOf(version string) *pool {
	i := slices.IndexFunc(p.pools, func(pool *pool) bool { return pool.version == version })
	if i < 0 {
		i, p.pools = len(p.pools), append(p.pools, &pool{version: version})
	}
	return p.pools[i]
}

// configured returns the pool of a version that may be started, or nil.
func (p *Provider) configured(version string) *pool {
	if i := slices.IndexFunc(p.pools, func(pool *pool) bool { return pool.offered && pool.version == version }); i >= 0 {
		return p.pools[i]
	}
	return nil
}

// Servers implements [manager.Provider].
func (p *Provider) Servers() []api.Servers {
	p.mu.Lock()
	defer p.mu.Unlock()
	servers := make([]api.Servers, 0, len(p.pools))
	for _, pool := range p.pools {
		if pool.offered {
			servers = append(servers, api.Servers{Version: pool.version, Ready: pool.count(ready), Busy: pool.count(busy), Starting: pool.count(starting)})
		}
	}
	return servers
}

// Limit implements [manager.Limited]. Each server needs a port.
func (p *Provider) Limit() int { return p.config.Ports.Size() }

// Scale implements [manager.Provider].
func (p *Provider) Scale(version string, desired int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pool := p.configured(version); pool != nil && !p.closing {
		pool.desired = max(desired, 0)
	}
}

// Allocate implements [manager.Provider]. It picks the oldest ready server.
func (p *Provider) Allocate(_ context.Context, roster join.Roster) (manager.Server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.hosting(roster.ID)
	if s == nil {
		pool := p.configured(roster.Version)
		if pool == nil {
			return manager.Server{}, manager.ErrUnknownVersion
		}
		if s = pool.oldest(ready); s == nil {
			return manager.Server{}, manager.ErrFull
		}
		if err := s.assign(roster); err != nil {
			p.log.Error("could not write a roster", "server", s.id(), "error", err)
			return manager.Server{}, errors.New("the roster could not be written")
		}
		p.log.Info("server has a match", "server", s.id(), "match", s.match, "address", s.Address)
	}
	return manager.Server{ID: s.id(), Address: s.Address, Secret: s.secret}, nil
}

// Release implements [manager.Provider]. A server takes one roster in its life,
// so it is stopped.
func (p *Provider) Release(_ context.Context, match string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.hosting(match); s != nil {
		p.log.Info("stopping a server whose match was called off", "server", s.id(), "match", match)
		s.stop(time.Now())
	}
	return nil
}

func (p *Provider) hosting(match string) *server {
	for _, pool := range p.pools {
		for _, s := range pool.servers {
			if s.state == busy && s.match == match {
				return s
			}
		}
	}
	return nil
}

// maxFinished bounds the ended matches that a provider without a manager keeps.
const maxFinished = 10_000

// Finished implements [manager.Finisher]. A match ends when its server exits.
func (p *Provider) Finished() []api.Match {
	p.mu.Lock()
	defer p.mu.Unlock()
	finished := p.finished
	p.finished = nil
	return finished
}
