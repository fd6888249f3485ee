package model

import (
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
)

// A Request is a well-formed [api.Registration], in the terms of one config.
type Request struct {
	Queue   *Queue
	Version string
	Members []Member
	Also    []Alternative
	Ticket  string
	Accept  string
	Wait    time.Duration
	Ignored []string // datacenters that the config lacks
}

// An Alternative is another queue that a ticket would play in as gladly.
type Alternative struct {
	Queue     string
	Strengths []Strength // by member, since each queue may rate them differently
}

// A Strength is a player's skill and league in one queue.
type Strength struct {
	Skill  float64 // NaN if not known
	League int
}

// Members returns a ticket's members as the alternative queue sees them.
func (a Alternative) Members(members []Member) []Member {
	members = slices.Clone(members)
	for i, strength := range a.Strengths {
		m := &members[i]
		m.Skill = strength.Skill
		if m.Details != nil {
			m.Details = new(*m.Details)
		}
		if m.Details != nil || strength.League != 0 {
			m.EditDetails().League = strength.League
		}
	}
	return members
}

// A Member is one player of a ticket.
type Member struct {
	ID      string
	Skill   float64 // NaN if not given
	Pings   datacenter.Pings
	Details *Details // nil for most players
}

// Details are kept by name, so that they still mean the same under another config.
type Details struct {
	Roles      []string
	Attributes []Attribute
	CrossPlay  []string
	Avoid      []string
	Friends    []string
	League     int
	Data       string // JSON, for the game server

	// These are the whole ticket's, and are kept with its first member.
	Sides    []int
	NoFill   bool
	Join     *api.Join
	Position *zones.Point
}

// An Attribute is something that a player states, such as their platform. Its
// value may be a list, as [api.AnyOf] makes.
type Attribute struct{ Name, Value string }

// EditDetails returns the member's details, to be filled in.
func (m *Member) EditDetails() *Details {
	if m.Details == nil {
		m.Details = new(Details)
	}
	return m.Details
}

// A ServerMessage is a well-formed [api.Report] or [api.Update], in the terms of one config.
type ServerMessage struct {
	Queue   *Queue
	Report  *seats.Report // or else
	Update  *seats.Update
	Stopped bool
	News    zones.News
}

// Sender names the connection that waits on an inbox, as far as that can be told:
// a NATS client's inboxes differ only in their last token. It is empty for no inbox.
func Sender(inbox string) string { return inbox[:max(0, strings.LastIndexByte(inbox, '.'))] }

// A Batched is one registration of a batch: its request, or why that could not be read.
type Batched struct {
	Request Request
	Refusal *api.Error
}

// PassGrace is how long a player is served after their pass has run out: enough
// for a held request to be answered, and for the ticket to be cancelled.
const PassGrace = 2 * api.MaxWait
