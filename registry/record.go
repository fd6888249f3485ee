package registry

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// A Record is a fact that must outlive the process. Records state decisions,
// never the inputs to them, so a release with another algorithm reads them the
// same. Applying one again changes nothing, which lets a checkpoint restate the
// ledger while new records go by.
type Record interface{ applyTo(*Ledger) }

// Numbered gives the datacenters the IDs that later records use.
type Numbered struct{ Datacenters []string }

// Queued puts a ticket in the queue, or gives it new pings.
type Queued struct {
	Ticket   string
	Pool     PoolKey
	Arrived  time.Duration
	Members  []Member
	Attempts int // matches of its that no fleet would host
}

// A PoolKey names the tickets that may meet.
type PoolKey struct{ Queue, Version string }

// Held notes a request whose reply waits for a ticket to end.
type Held struct {
	Ticket string
	Inbox  string
	Since  time.Duration
	Until  time.Duration
}

// Proposed sets tickets aside for a match that its players or its fleet have
// yet to agree to.
type Proposed struct {
	Match   *Match
	Tickets []string
	Unready []string // the tickets yet to accept; with none, the fleet is being asked
}

// Dissolved puts the tickets of a proposed match back in the queue.
type Dissolved struct{ Match string }

// Ended is the outcome of one ticket, or of all the tickets of a match.
type Ended struct {
	At      time.Duration
	Queue   string
	State   api.State
	Reason  string
	Tickets []Stub
	Match   *Match

	// Undelivered is true until the match's allocation is stored for its fleet.
	Undelivered bool
	// Grace is how long the registry has been away since. Nobody could ask then,
	// so the outcome is kept for that much longer.
	Grace time.Duration
}

// A Stub is what is kept of a ticket that has ended.
type Stub struct {
	ID      string
	Arrived time.Duration
	Players []string
}

// Delivered notes that a match's allocation is stored for its fleet.
type Delivered struct{ Match string }

// Drained starts or undoes a drain.
type Drained struct {
	Drain api.Drain
	Undo  bool
}

// Remembered replaces a pool's recent ballots. An empty history forgets the pool.
type Remembered struct {
	Pool    PoolKey
	History runoff.History
}

// A Match is a lineup and the place where it plays.
type Match struct {
	ID         string
	Pool       PoolKey
	Datacenter string
	Teams      [][]Seat

	Address string
	Server  string
	Secret  string // signs join tokens; only a managed datacenter has one

	// Running means that the server was running already. Teams then has only
	// the players who join it, and ID is the server's.
	Running bool

	// Only the leader that made the match can explain it.
	count    runoff.Count
	numbered *datacenter.Directory
}

// A Seat is one player's place in a match.
type Seat struct {
	Player string
	Role   string
	Ping   datacenter.Ping
	Best   datacenter.Ping // to their nearest datacenter
}
