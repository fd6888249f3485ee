package registry

import "github.com/caucus/caucus/internal/model"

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
	// A Member is one player of a ticket.
	Member = model.Member
	// Wishes are what a player states beside their pings and their skill.
	Wishes = model.Wishes
	// An Attribute is one such statement, such as a platform.
	Attribute = model.Attribute
	// A ServerMessage is a well-formed report or update from a game server.
	ServerMessage = model.ServerMessage
)
