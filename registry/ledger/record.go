package ledger

import (
	"time"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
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
	Pool     model.PoolKey
	Arrived  time.Duration
	Members  []model.Member
	Also     []model.Alternative
	Attempts int // how many of its matches the fleets have turned down
}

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
	Match    *model.Match
	Tickets  []string
	Accepted []string // the players who have accepted, of those tickets
	Unready  []string // the tickets yet to accept; with none, the fleet is being asked
}

// Dissolved puts the tickets of a proposed match back in the queue.
type Dissolved struct{ Match string }

// Ended is the outcome of one ticket, or of all the tickets of a match.
type Ended struct {
	At      time.Duration
	Queue   string
	State   api.State
	Reason  string
	Tickets []TicketSummary
	Match   *model.Match

	// Undelivered is true until the match's allocation is stored for its fleet.
	Undelivered bool
	// Profiles are for that allocation, and go when it is stored.
	Profiles []Profile
	// Grace is how long the registry has been away since. Nobody could ask then,
	// so the outcome is kept for that much longer.
	Grace time.Duration
	// Recall is how long the match stays among its queue's recent ones. Zero means not at all.
	Recall time.Duration
	// Over is true of a recent match that has finished.
	Over bool
}

// Recent restates a match among its queue's recent ones, which outlast their outcomes.
type Recent struct{ Ended }

// Finished says that a recent match is over. Those who joined its server later
// each have a recent match of their own, so it names them.
type Finished struct {
	Queue, Match string
	Players      []string
}

// Cooldown keeps a player out of a queue for a while.
type Cooldown struct {
	Queue, Player string
	At            time.Duration
	For           time.Duration
	Forgiven      time.Duration // until when it makes their next cooldown longer
}

// A TicketSummary is what is kept of a ticket that has ended.
type TicketSummary struct {
	ID      string
	Arrived time.Duration
	Players []string
	Queue   string // the one that it registered for, if it ended in another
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
	Pool    model.PoolKey
	History runoff.History
}

// Reserved keeps a seat on a running server for a player who is on their way.
type Reserved struct {
	Queue      string
	Server     string
	Datacenter string
	Seat       api.Seat

	// What the server is told beside the seat.
	Ticket  string
	Waited  time.Duration
	Profile Profile
	Played  []model.Attribute // the match's

	Code string // the server's, if it is private
}

// Released ends a player's reservation.
type Released struct{ Queue, Player string }

// Unseated says why a matched ticket's seat is no longer kept. It lasts as long as the outcome.
type Unseated struct {
	Ticket string
	Ended  time.Duration // when the ticket did
	Reason string
}

// Migrated is the latest phase of a migration. One that is over has no moves.
type Migrated struct {
	Queue string
	ID    string
	Phase zones.Phase
	Moves []Move
}

// A Move is a [zones.Move] in terms that outlast a config.
type Move struct {
	Seat           api.Seat
	From, To       string
	Address, Token string
	Zone           zones.Zone
}

// TimedOut tells an expired ticket that found no match from one whose player went away.
func (e *Ended) TimedOut(config *model.Config) bool {
	q, _ := config.Queue(e.Queue)
	return q != nil && e.At-e.Tickets[0].Arrived >= q.Rules.Timeout
}
