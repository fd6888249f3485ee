package api

import "time"

// Events ends in the name of a queue with events = true. Each [Event] is published there at least once.
const Events Topic = "caucus.event"

// EventStream is the JetStream stream that keeps [Events].
const EventStream = "CAUCUS_EVENTS"

// An EventType is a step in the life of a ticket or a match. A ticket's first and last are named as its [State] is.
type EventType string

// The types of event.
const (
	EventQueued    EventType = "queued"
	EventOffered   EventType = "offered"  // a ready check began
	EventAccepted  EventType = "accepted" // by the event's player
	EventDeclined  EventType = "declined" // by the event's players
	EventRequeued  EventType = "requeued" // a match that was offered, or sent to a fleet, is off
	EventMatched   EventType = "matched"
	EventCancelled EventType = "cancelled"
	EventExpired   EventType = "expired"
	EventFailed    EventType = "failed"

	EventResult EventType = "result"
	EventEnded  EventType = "ended" // a match is over, and How says how
	// EventLost says that events are missing between its time and the next's: the stream could not be
	// written, or dropped them before this reader had them. Without a queue, they may be any queue's.
	EventLost EventType = "lost"
)

// An Event is one step. Fields that its type has no use for are absent.
type Event struct {
	ID    string    `json:"id"` // the same in a repeat
	Type  EventType `json:"type"`
	Time  time.Time `json:"time"`
	Queue string    `json:"queue"` // the match's, if there is one

	Ticket  string        `json:"ticket,omitempty"`
	Version string        `json:"version,omitempty"`
	Players []EventPlayer `json:"players,omitempty"`
	Waited  *float64      `json:"waited,omitempty"` // seconds since the ticket was queued
	How     How           `json:"how,omitempty"`
	Length  *float64      `json:"length,omitempty"` // seconds for which an ended match was played
	Reason  string        `json:"reason,omitempty"`

	Match      string            `json:"match,omitempty"`
	Datacenter string            `json:"datacenter,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Result     *Result           `json:"result,omitempty"`
}

// An EventPlayer is one of the players of an event's ticket. Pings are in milliseconds.
type EventPlayer struct {
	Player   string   `json:"player"`
	Skill    *float64 `json:"skill,omitempty"`
	Nearest  string   `json:"nearest,omitempty"` // datacenter
	BestPing float64  `json:"best_ping"`         // to that one

	// These are their seat in the event's match.
	Team *int     `json:"team,omitempty"`
	Role string   `json:"role,omitempty"`
	Ping *float64 `json:"ping,omitempty"`
}
