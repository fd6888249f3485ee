// Package manager connects a datacenter's game servers to the registry. It
// reports their capacity, finds each match a server, and passes on scaling
// signals. A [Provider] does the rest.
//
// A manager stores nothing. JetStream keeps each allocation until it has been
// dealt with, and the provider knows which server has which match.
package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry/api"
)

// A Manager speaks for one datacenter, which must have no other.
type Manager struct {
	Datacenter string
	Provider   Provider
	Log        *slog.Logger // nil means [slog.Default]
}

// Run serves the registry behind each connection, such as the central one and a
// regional fallback, until ctx ends. It waits out any that cannot be reached, so
// the connections should be made with nats.MaxReconnects(-1). It fails if one
// of them is closed, or has another datacenter's credentials.
func (m Manager) Run(ctx context.Context, conns ...*nats.Conn) error {
	if !api.ValidName(m.Datacenter) {
		return fmt.Errorf("datacenter %q: a name is up to %d letters, digits, - and _", m.Datacenter, api.MaxName)
	}
	if m.Provider == nil || len(conns) == 0 {
		return errors.New("a manager needs a provider and a connection")
	}
	m.Log = cmp.Or(m.Log, slog.Default()).With("datacenter", m.Datacenter)

	signals := &signals{provider: m.Provider, log: m.Log, byVersion: map[string]*wishes{}}
	group, ctx := errgroup.WithContext(ctx)
	links := make([]*link, len(conns))
	for i, conn := range conns {
		links[i] = newLink(m, conn, signals)
		group.Go(func() error { return links[i].run(ctx) })
	}
	if finisher, ok := m.Provider.(Finisher); ok {
		group.Go(func() error { passOnEndings(ctx, finisher, links); return nil })
	}
	return group.Wait()
}
