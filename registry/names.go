package registry

import (
	"github.com/caucus/caucus/internal/ledger"
	"github.com/caucus/caucus/internal/match"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/internal/sites"
)

// The parts of a [Config].
type (
	// A Datacenter is a place that hosts matches.
	Datacenter = model.Datacenter
	// A Queue is a game mode.
	Queue = model.Queue
	// Running says how a queue uses servers that are already running.
	Running = model.Running
)

// What a registry is asked.
type (
	// A Request is a well-formed registration, in the terms of one [Config].
	Request = model.Request
	// A Batched is one registration of a batch: its request, or why that could not be read.
	Batched = model.Batched
	// A Member is one player of a ticket.
	Member = model.Member
	// Wishes are what a player states beside their pings and their skill.
	Wishes = model.Wishes
	// An Attribute is one such statement, such as a platform.
	Attribute = model.Attribute
	// An Alternative is another queue that a ticket would play in as gladly.
	Alternative = model.Alternative
	// A Strength is a player's skill and league in one such queue.
	Strength = model.Strength
	// A ServerMessage is a well-formed report or update from a game server.
	ServerMessage = model.ServerMessage
)

// What it decides.
type (
	// A Match is a lineup and the place where it plays.
	Match = model.Match
	// A Seat is one player's place in a match.
	Seat = model.Seat
	// A PoolKey names the tickets that may meet.
	PoolKey = model.PoolKey
	// An Order is for a running game server.
	Order = match.Order
	// A HostOrder is for one of a datacenter's fleet managers.
	HostOrder = sites.Order
	// KindScaling says how some kinds of server scale in a datacenter.
	KindScaling = model.KindScaling
)

// What it stores.
type (
	// A Record is a fact that must outlive the process.
	Record = ledger.Record
	// Numbered gives the datacenters the IDs that later records use.
	Numbered = ledger.Numbered
	// Queued puts a ticket in the queue, or gives it new pings.
	Queued = ledger.Queued
	// Held notes a request whose reply waits for a ticket to end.
	Held = ledger.Held
	// Proposed sets tickets aside for a match that someone has yet to agree to.
	Proposed = ledger.Proposed
	// Dissolved puts the tickets of a proposed match back in the queue.
	Dissolved = ledger.Dissolved
	// Ended is the outcome of one ticket, or of all the tickets of a match.
	Ended = ledger.Ended
	// A Stub is what is kept of a ticket that has ended.
	Stub = ledger.Stub
	// Recent restates a match that is remembered for longer than its outcome.
	Recent = ledger.Recent
	// Cooled keeps a player out of a queue for a while.
	Cooled = ledger.Cooled
	// Logged keeps an event until it is published.
	Logged = ledger.Logged
	// Delivered notes that a match's allocation is stored for its fleet.
	Delivered = ledger.Delivered
	// Drained starts or undoes a drain.
	Drained = ledger.Drained
	// Remembered replaces a pool's recent ballots.
	Remembered = ledger.Remembered
	// Reserved keeps a seat on a running server for a player who is on their way.
	Reserved = ledger.Reserved
	// Released ends a player's reservation.
	Released = ledger.Released
	// Migrated is the latest phase of a migration.
	Migrated = ledger.Migrated
	// A Move is one player's part in a migration.
	Move = ledger.Move
)
