package manager

import (
	"context"
	"errors"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// A Provider runs a host's game servers. Its methods are called from many
// goroutines at once, and those that take no context must not block.
type Provider interface {
	// Servers counts the healthy servers of every version that the provider
	// can run, always in the same order.
	Servers() []api.Servers

	// Scale sets the number of servers wanted for a version, busy ones
	// included. It must never stop a server that holds a match.
	Scale(version string, desired int)

	// Allocate hands the roster to a ready server. If the match has a server
	// already, even from before a restart, it returns that one unchanged.
	// Players may be shown the text of an error.
	Allocate(ctx context.Context, roster join.Roster) (Server, error)

	// Release stops the server of a match that was called off, or that the registry
	// has ended. A match that has none is no error.
	Release(ctx context.Context, match string) error
}

// A Limited is a [Provider] that knows the most servers that it can run, over all
// versions. The datacenter's other hosts are asked for the rest.
type Limited interface {
	Limit() int
}

// A Troubled is a [Provider] that can say what keeps it from hosting. The registry
// shows that to operators. It is for the provider to count no such server as ready.
type Troubled interface {
	// Problem returns words that can follow the host's name, or "" if all is well.
	Problem() string
}

// An OnDemand is a [Limited] that may keep no server ready, but start one in each
// Allocate. It counts that one as busy while it boots.
type OnDemand interface {
	// BootsWithin returns the longest that Allocate takes, or zero if servers are kept ready.
	BootsWithin() time.Duration
}

// A Yielder is a [Limited] whose spare servers can give way to those of a version that players wait for.
type Yielder interface {
	// Awaited comes with each Scale, and says whether any do.
	Awaited(version string, awaited bool)
}

// A Server is where a match will be played.
type Server struct {
	ID      string // unique within the datacenter
	Address string // what players connect to
	Secret  string // the one in the roster that the server holds
	// Password is for a server that checks no tokens. The match's players are told it.
	Password string
}

// The errors with which a [Provider] says that it has certainly taken no server.
var (
	ErrFull           = errors.New("no server is ready")
	ErrUnknownVersion = errors.New("the fleet does not run this version")
)

// ErrEnded is for a match whose ending waits in the provider's [Outbox].
var ErrEnded = errors.New("the match's server has already exited")

// ownVersion returns a version as the provider spells it, since the registry
// gives it in its normal form. It also reports whether the provider runs it.
func ownVersion(p Provider, version string) (own string, runs bool) {
	own = version
	for _, servers := range p.Servers() {
		if servers.Version == version {
			return version, true
		} else if !runs && text.Normal(servers.Version) == text.Normal(version) {
			own, runs = servers.Version, true
		}
	}
	return own, runs
}
