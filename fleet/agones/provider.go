// Package agones hosts matches on Agones fleets, one for each game version.
//
// It takes servers through the allocator's REST API, and is the webhook of each
// fleet's autoscaler, which is also how it learns the fleet's size. It needs no
// access to Kubernetes itself.
package agones

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// Config says where the fleets are. Allocator, Fleets and the key pair are required.
type Config struct {
	Allocator string            // such as https://agones-allocator.agones-system
	Namespace string            // "" means "default"
	Fleets    map[string]string // the Fleet's name, by game version
	Port      string            // the name of the port that players use; "" means the first

	CertFile, KeyFile string // read again for each connection, so they can be rotated
	CAFile            string // signed the allocator's certificate; "" means the system's roots

	// FullStatus is what the allocator answers when no server is ready. Zero means 429.
	FullStatus int

	Log *slog.Logger
}

// statusLife is four of the autoscaler's default periods.
const statusLife = 2 * time.Minute

// A Provider is a [manager.Provider], and the [http.Handler] for the webhook.
type Provider struct {
	config    Config
	log       *slog.Logger
	allocator *allocator
	versions  []string

	mu     sync.Mutex
	fleets map[string]*fleet // by version
}

// A fleet is what Agones last said of one, corrected for allocations since.
type fleet struct {
	servers api.Servers
	heard   time.Time
	desired *int // nil until there is a signal
}

// New checks the config and its files. It does not call the allocator.
func New(config Config) (*Provider, error) {
	if len(config.Fleets) == 0 {
		return nil, errors.New("no fleet to manage")
	}
	config.Namespace = cmp.Or(config.Namespace, "default")
	config.FullStatus = cmp.Or(config.FullStatus, http.StatusTooManyRequests)
	config.Log = cmp.Or(config.Log, slog.Default())

	p := &Provider{config: config, log: config.Log, versions: slices.Sorted(maps.Keys(config.Fleets)), fleets: map[string]*fleet{}}
	for _, version := range p.versions {
		name := config.Fleets[version]
		if !labelValue.MatchString(name) {
			return nil, fmt.Errorf("version %q: %q is not the name of a fleet", version, name)
		} else if other := p.named(name); other != nil {
			return nil, fmt.Errorf("fleet %s cannot run both version %q and %q", name, other.servers.Version, version)
		}
		p.fleets[version] = &fleet{servers: api.Servers{Version: version}}
	}
	var err error
	if p.allocator, err = newAllocator(config); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Provider) named(name string) *fleet {
	for version, fleet := range p.fleets {
		if p.config.Fleets[version] == name {
			return fleet
		}
	}
	return nil
}

// Servers implements [manager.Provider]. It leaves out a fleet whose autoscaler
// has not called lately. To call that empty would get it scaled to zero.
func (p *Provider) Servers() []api.Servers {
	p.mu.Lock()
	defer p.mu.Unlock()
	servers := make([]api.Servers, 0, len(p.versions))
	for _, version := range p.versions {
		if fleet := p.fleets[version]; time.Since(fleet.heard) < statusLife {
			servers = append(servers, fleet.servers)
		}
	}
	return servers
}

// Scale implements [manager.Provider]. Agones hears of it when it next asks.
func (p *Provider) Scale(version string, desired int) {
	p.update(version, func(f *fleet) { f.desired = &desired })
}

func (p *Provider) update(version string, change func(*fleet)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fleet := p.fleets[version]; fleet != nil {
		change(fleet)
	}
}
