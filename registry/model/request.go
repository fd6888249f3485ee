package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/codec"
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
	Waited  time.Duration // to credit
	ReadyIn time.Duration

	// A renewal keeps what it does not state. A list that it does not state is nil, and these say the rest.
	Skills      []*float64 // by member, as far as the last who states one
	StatesFill  bool
	StatesReady bool

	// Repeat says that a request with the same inbox may have come before.
	Repeat bool
	// Closed says why some of its queues, by name, can take no new ticket just now.
	Closed  map[string]*api.Error
	Wait    time.Duration
	Ignored []string // datacenters that the config lacks, or whose ping is an unmeasured 0
	Unknown []string // the queues of its also that the config lacks
}

// An Alternative is another queue that a ticket would play in as gladly.
type Alternative struct {
	Queue     string
	Strengths []Strength // by member, since each queue may rate them differently
}

// CodeAlternative is how one is stored.
func CodeAlternative(c *codec.Codec, a *Alternative) {
	codec.Text(c, &a.Queue)
	codec.List(c, &a.Strengths, func(c *codec.Codec, s *Strength) {
		codec.Float(c, &s.Skill)
		codec.Integer(c, &s.League)
	})
}

// A Strength is a player's skill and league in one queue.
type Strength struct {
	Skill  float64 // NaN if not known
	League int
}

// Members returns a ticket's members as the alternative queue sees them.
func (a Alternative) Members(members []Member) []Member {
	if slices.EqualFunc(a.Strengths, members, Strength.isOf) {
		return members
	}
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

func (s Strength) isOf(m Member) bool {
	return cmp.Compare(s.Skill, m.Skill) == 0 && (m.Details == nil && s.League == 0 || m.Details != nil && s.League == m.Details.League)
}

// A ServerMessage is a well-formed [api.Report] or [api.Update], in the terms of one config.
type ServerMessage struct {
	Queue     *Queue
	Report    *seats.Report // or else
	Update    *seats.Update
	Stopped   bool
	Confined  bool // its sender has a token for this server alone, and so is trusted no further
	Allocated bool // and only until its match is over
	News      zones.News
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

// AgainHeader marks a registration that a gateway has sent before, with the same inbox.
const AgainHeader = "Caucus-Again"

// Its values.
const (
	Repeated = "repeat" // since no answer came
	HungUp   = "gone"   // to say that nobody waits for its reply any more
	Answered = "done"   // to say that one copy has been answered, and that the others are spare
)

// MatchHeader is added by the gate to what a game server sends. It names the only match that the message may concern.
const MatchHeader = "Caucus-Match"

// AllocatedHeader is added too if the server's token is good only while that match is followed.
const AllocatedHeader = "Caucus-Allocated"

// Server returns the sender's id, and the players that it lists as being there or as having come.
func (m *ServerMessage) Server() (id string, listed []seats.Player) {
	if m.Report != nil {
		return m.Report.ID, m.Report.Players
	}
	return m.Update.Server, m.Update.Joined
}
