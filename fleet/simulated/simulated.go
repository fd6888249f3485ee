// Package simulated is a fleet that exists only in memory, for demos, load tests
// and trying a config. Its servers take time to boot, play one match and exit,
// but nobody can connect to them.
package simulated

import (
	"cmp"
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
	// Crashes is the share of servers, from 0 to 1, that crash as soon as they have a match. They are evenly spaced.
	Crashes float64
	// Outbox keeps its endings; nil means in memory. With one in a folder, the next
	// provider tells of the matches that went with this one.
	Outbox *manager.Outbox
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
	queue  string
	pool   *pool
	server manager.Server
	ends   time.Time
}

// New returns a fleet that keeps its first size until it is scaled.
func New(config Config) *Provider {
	config.Outbox = cmp.Or(config.Outbox, &manager.Outbox{})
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
	switch {
	case pool == nil:
		return manager.Server{}, manager.ErrUnknownVersion
	case p.config.Outbox.Has(roster.ID):
		return manager.Server{}, manager.ErrEnded
	case pool.ready == 0:
		return manager.Server{}, manager.ErrFull
	}
	m := &match{id: roster.ID, queue: roster.Queue, pool: pool, ends: time.Now().Add(p.config.MatchLength)}
	if err := p.config.Outbox.Foresee(m.ended(api.Finished, "its simulated server went with its manager")); err != nil {
		return manager.Server{}, err
	}
	pool.ready--
	pool.busy++
	p.served++
	id := fmt.Sprintf("%s-%d", p.name, p.served)
	m.server = manager.Server{ID: id, Address: id + ".invalid:7777", Secret: roster.Secret}
	p.matches[m.id] = m
	if p.crashesAmong(p.served) > p.crashesAmong(p.served-1) {
		p.end(m, api.Crashed, "a simulated crash")
	} else {
		p.playing = append(p.playing, m)
	}
	return m.server, nil
}

func (p *Provider) crashesAmong(servers int) int { return int(float64(servers) * p.config.Crashes) }

// Outbox implements [manager.Ender].
func (p *Provider) Outbox() *manager.Outbox { return p.config.Outbox }

// Release implements [manager.Provider].
func (p *Provider) Release(_ context.Context, match string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.matches[match]; m != nil {
		p.remove(m)
		p.config.Outbox.Forget(match)
	}
	return nil
}

func (p *Provider) remove(m *match) {
	delete(p.matches, m.id)
	m.pool.busy--
}

func (p *Provider) end(m *match, how api.How, reason string) {
	if p.matches[m.id] == m { // and it has not been released
		p.remove(m)
		_ = p.config.Outbox.Add(m.ended(how, reason)) // the one that was foreseen is still stored
	}
}

func (m *match) ended(how api.How, reason string) manager.Ended {
	return manager.Ended{Queue: m.queue, Ending: api.Ending{Match: m.id, How: how, Reason: reason}}
}

func (p *Provider) catchUp() {
	now := time.Now()
	for len(p.playing) > 0 && !now.Before(p.playing[0].ends) {
		p.end(p.playing[0], api.Finished, "")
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
