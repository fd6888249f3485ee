// Package simulated is a fleet that exists only in memory, for demos, load tests
// and trying a config. Its servers take time to boot, play one match and exit,
// but nobody can connect to them.
package simulated

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// Config describes a simulated fleet.
type Config struct {
	Versions    []string
	Ready       int // servers of each version at the start
	Boot        time.Duration
	MatchLength time.Duration
}

// A Provider is a [manager.Provider]. It has no goroutine: each call first
// catches up with the clock.
type Provider struct {
	config Config
	name   string // tells its servers from those of the provider before a restart

	mu      sync.Mutex
	pools   map[string]*pool
	matches map[string]*match
	playing []*match // soonest to end first
	served  int
}

// A pool is the servers of one version.
type pool struct {
	desired, ready, busy int
	booting              []time.Time // when each will be ready, soonest first
}

type match struct {
	id     string
	pool   *pool
	server manager.Server
	ends   time.Time
}

// New returns a fleet that keeps its first size until it is scaled.
func New(config Config) *Provider {
	p := &Provider{config: config, name: strings.ToLower(rand.Text()[:6]), pools: map[string]*pool{}, matches: map[string]*match{}}
	for _, version := range config.Versions {
		p.pools[version] = &pool{desired: config.Ready, ready: config.Ready}
	}
	return p
}

// Servers implements [manager.Provider].
func (p *Provider) Servers() []api.Servers {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.catchUp()
	servers := make([]api.Servers, len(p.config.Versions))
	for i, version := range p.config.Versions {
		pool := p.pools[version]
		servers[i] = api.Servers{Version: version, Ready: pool.ready, Busy: pool.busy, Starting: len(pool.booting)}
	}
	return servers
}

// Scale implements [manager.Provider].
func (p *Provider) Scale(version string, desired int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pool := p.pools[version]; pool != nil {
		pool.desired = desired
	}
	p.catchUp()
}

// Allocate implements [manager.Provider].
func (p *Provider) Allocate(_ context.Context, roster join.Roster) (manager.Server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.catchUp()
	if m := p.matches[roster.ID]; m != nil {
		return m.server, nil
	}
	pool := p.pools[roster.Version]
	if pool == nil {
		return manager.Server{}, manager.ErrUnknownVersion
	} else if pool.ready == 0 {
		return manager.Server{}, manager.ErrFull
	}
	pool.ready--
	pool.busy++
	p.served++
	id := fmt.Sprintf("%s-%d", p.name, p.served)
	server := manager.Server{ID: id, Address: id + ".invalid:7777", Secret: roster.Secret}
	m := &match{id: roster.ID, pool: pool, server: server, ends: time.Now().Add(p.config.MatchLength)}
	p.matches[m.id], p.playing = m, append(p.playing, m)
	return server, nil
}

// Release implements [manager.Provider].
func (p *Provider) Release(_ context.Context, match string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.matches[match]; m != nil {
		p.end(m)
	}
	return nil
}

func (p *Provider) end(m *match) {
	if p.matches[m.id] == m {
		delete(p.matches, m.id)
		m.pool.busy--
	}
}

func (p *Provider) catchUp() {
	now := time.Now()
	for len(p.playing) > 0 && !now.Before(p.playing[0].ends) {
		p.end(p.playing[0])
		p.playing = p.playing[1:]
	}
	for _, pool := range p.pools {
		pool.resize(now, p.config.Boot)
	}
}

func (p *pool) resize(now time.Time, boot time.Duration) {
	spare := max(p.desired-p.busy, 0)
	for p.ready+len(p.booting) < spare {
		p.booting = append(p.booting, now.Add(boot))
	}
	for len(p.booting) > 0 && !now.Before(p.booting[0]) {
		p.booting = p.booting[1:]
		p.ready++
	}
	p.ready = min(p.ready, spare)
	p.booting = p.booting[:spare-p.ready]
}
