package api

import "time"

// Events ends in the name of a queue with events = true. Each [Event] is published there at least once.
const Events Topic = "caucus.event"

// EventStream is the JetStream stream that keeps [Events].
const EventStream = "CAUCUS_EVENTS"

// EventsSubject takes an [EventPoll], and is answered with an [EventPage].
const EventsSubject = "caucus.events"

// The limits of a poll.
const (
	MaxEvents     = 2000      // a page ends with the one that makes so many,
	MaxEventBytes = 512 << 10 // or so many bytes
	MaxPolls      = 256       // held by one registry process for one sender; more are [ErrBusy]
)

// CursorNow is the cursor that passes over every event so far.
const CursorNow = "now"

// An EventPoll asks for the events after a cursor. It needs no body.
//
// Each registry process holds up to 256 polls for one sender, and answers more with busy.
type EventPoll struct {
	Cursor string `json:"cursor,omitempty"`         // from the last page, or "now"; none means the oldest kept
	Queue  string `json:"queue,omitempty" max:"64"` // all, if it is left out
	// Wait holds the reply until there is an event or this many seconds pass.
	Wait float64 `json:"wait,omitempty" min:"0" max:"30"`
}

// An EventPage is the next events, in the order in which they were stored.
//
// It has up to 2,000 events, or about 512 KiB. If the stream has dropped events after the cursor, a lost event stands
// in their place. If it was replaced or restored, a lost event is followed by the oldest that it has.
type EventPage struct {
	Events []Event `json:"events"`
	Cursor string  `json:"cursor"` // keep it once they are dealt with, even if there are none
	// Without names the queues that lack events = true, in the reply to a poll of all.
	Without []string `json:"queues_without_events,omitempty"`
}

// An EventType is a step in the life of a ticket or a match. A ticket's first and last are named as its [State] is.
type EventType string

// The types of event.
const (
	EventAssembling EventType = "assembling" // its party has a new member, and awaits more
	EventQueued     EventType = "queued"
	EventOffered    EventType = "offered"  // a ready check began
	EventAccepted   EventType = "accepted" // by the event's player
	EventDeclined   EventType = "declined" // by the event's players
	EventRequeued   EventType = "requeued" // a match that was offered, or sent to a fleet, is off
	EventMatched    EventType = "matched"
	EventCancelled  EventType = "cancelled"
	EventExpired    EventType = "expired"
	EventFailed     EventType = "failed"

	EventStarted EventType = "started" // a match has its server; it follows the matched of all its tickets
	EventJoined  EventType = "joined"  // likewise, for a ticket that has seats on a running server
	EventResult  EventType = "result"
	EventEnded   EventType = "ended" // a match is over, and How says how
	// EventLost says that events are missing between its time and the next's: the stream could not be
	// written, or dropped them before this reader had them. Without a queue, they may be any queue's.
	EventLost EventType = "lost"
)

// An Event is one step. Fields that its type has no use for are absent.
//
// A ticket is assembling while its party awaits members, and then queued. In a ready check it is offered, and
// accepted or declined; not answering is declining. It is requeued if a match that was offered, or sent to a managed
// fleet, is off. It ends exactly once, as matched, cancelled, expired or failed. A ticket with "also" tells its whole
// story in its own queue's subject.
//
// A match has started when it has its server, or is joined when a ticket has seats on a running one. Then come any
// result, and ended, which has a length if the match was followed.
//
// A lost event stands for those missing between its time and the next's, and an empty queue for any. Other queues'
// events are no loss to a consumer of one queue, nor are those dropped before a reader first came, unless it asks for
// a time that reaches back to them.
type Event struct {
	ID    string    `json:"id"` // the same in a repeat
	Type  EventType `json:"type"`
	Time  time.Time `json:"time"`
	Queue string    `json:"queue"` // the match's, if there is one

	Ticket  string        `json:"ticket,omitempty"`
	Version string        `json:"version,omitempty"`
	Players []EventPlayer `json:"players,omitempty"`
	Waited  *float64      `json:"waited,omitempty"` // seconds since the ticket was ready, with any credit
	How     How           `json:"how,omitempty"`
	Length  *float64      `json:"length,omitempty"` // seconds for which an ended match was played
	Reason  string        `json:"reason,omitempty"`

	Match      string            `json:"match,omitempty"`
	Datacenter string            `json:"datacenter,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Result     *Result           `json:"result,omitempty"`

	// Once there is a server. Host is absent if its manager has no name.
	Host    string `json:"host,omitempty"`
	Address string `json:"address,omitempty"`

	// When a match has started or is joined. Reason then says in words why it is where it is, and Count
	// or Pick says how that was chosen, unless an earlier leader chose it.
	Teams [][]string `json:"teams,omitempty"`
	Bots  []Bot      `json:"bots,omitempty"`
	Count *Count     `json:"count,omitempty"`
	Pick  *Pick      `json:"pick,omitempty"`
}

// An EventPlayer is one of the players of an event's ticket, or of its match. Pings are in milliseconds.
type EventPlayer struct {
	Player   string   `json:"player"`
	Ticket   string   `json:"ticket,omitempty"` // unless the event is of one ticket
	Waited   float64  `json:"waited,omitempty"` // likewise; seconds
	Skill    *float64 `json:"skill,omitempty"`
	Nearest  string   `json:"nearest,omitempty"` // datacenter
	BestPing float64  `json:"best_ping"`         // to that one

	// These are their seat in the event's match.
	Team *int     `json:"team,omitempty"`
	Role string   `json:"role,omitempty"`
	Ping *float64 `json:"ping,omitempty"`
}
