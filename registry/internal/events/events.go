// Package events writes down the steps of tickets and matches, for the queues that have events.
//
// Each is committed to the ledger beside the decision that it tells of, and stays
// there until it has been published. So none is told of a decision that was not
// stored, and none is lost with a leader. The package is pure, and sends nothing.
package events

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// MaxUnpublished is the most bytes of events that wait for their stream. Past it, new ones are dropped until half are gone.
const MaxUnpublished = 32 << 20

// A Log is one leader's.
type Log struct {
	shard    string
	ledger   *ledger.Ledger
	queues   map[string]bool // those with events, in lower case
	dropping map[string]bool // those that have been told of a loss, which goes on

	// These are reused, since a busy game has tens of thousands of events a second.
	event  api.Event
	buffer []byte

	match      *model.Match   // the last that was logged
	attributes api.Attributes // that match's, kept for the events of its other tickets
}

// New returns a log that takes nothing until it is configured.
func New(shard string, l *ledger.Ledger) *Log {
	return &Log{shard: shard, ledger: l, queues: map[string]bool{}, dropping: map[string]bool{}}
}

// Configure takes the shard's queues.
func (log *Log) Configure(queues []*model.Queue) {
	clear(log.queues)
	for _, q := range queues {
		if q.Events {
			log.queues[strings.ToLower(q.Name)] = true
		}
	}
}

// A Step is what happens to a ticket.
type Step struct {
	Type    api.EventType
	Match   *model.Match // nil if it concerns none
	Players []string     // those who take it; nil for all the ticket's
	Reason  string
}

// Ticket logs a step of a ticket that is still in the ledger. A ticket's story stays
// in its own queue's subject. Only if that has no events does it go to its match's.
func (log *Log) Ticket(t *ledger.Ticket, step Step, now time.Duration) {
	if len(log.queues) == 0 {
		return
	}
	pool, m := t.Pool(), step.Match
	subject := pool.Queue
	if m != nil && !log.Takes(subject) {
		subject = m.Pool.Queue
	}
	if !log.Takes(subject) {
		return
	}
	e := api.Event{
		Type: step.Type, Queue: pool.Queue, Version: pool.Version, Ticket: t.ID(), Waited: new(model.Seconds(t.Waited(now))), Reason: step.Reason,
	}
	if m != nil {
		e.Queue, e.Match, e.Datacenter, e.Attributes = m.Pool.Queue, m.ID, m.Datacenter, log.attributesOf(m)
		if step.Type == api.EventMatched {
			e.Host, e.Address = m.NamedHost(), m.Address
		}
	}
	e.Players = make([]api.EventPlayer, 0, t.Size())
	for i := range t.Size() {
		if member := t.MemberAt(i); !member.IsAwaited() && (step.Players == nil || slices.Contains(step.Players, member.ID)) {
			e.Players = append(e.Players, log.describe(member, m))
		}
	}
	log.add(subject, e, now)
}

func (log *Log) attributesOf(m *model.Match) api.Attributes {
	if m != log.match {
		log.match, log.attributes = m, model.ByName(m.Attributes)
	}
	return log.attributes
}

// Match logs that some tickets, which are still in the ledger, have a server. Its queue must be one that the log [Log.Takes].
func (log *Log) Match(m *model.Match, view *api.Match, tickets []*ledger.Ticket, now time.Duration) {
	e := api.Event{
		Type: api.EventStarted, Queue: view.Queue, Version: view.Version, Match: m.ID, Datacenter: m.Datacenter, Attributes: log.attributesOf(m),
		Host: m.NamedHost(), Address: m.Address, Teams: view.Teams, Bots: m.Bots, Reason: whyThere(m), Count: m.ExplainCount(), Pick: m.Pick,
	}
	if m.Running {
		e.Type = api.EventJoined
	}
	e.Players = make([]api.EventPlayer, 0, m.Seats())
	for _, t := range tickets {
		for i := range t.Size() {
			p := log.describe(t.MemberAt(i), m)
			p.Ticket, p.Waited = t.ID(), model.Seconds(now-t.Since())
			e.Players = append(e.Players, p)
		}
	}
	log.add(e.Queue, e, now)
}

// whyThere needs only what is stored of a match, so that any leader can say it.
func whyThere(m *model.Match) string {
	var players, away int
	var extra float64
	for _, team := range m.Teams {
		for _, seat := range team {
			if players++; seat.Ping > seat.Best {
				away, extra = away+1, extra+(seat.Ping-seat.Best).Milliseconds()
			}
		}
	}
	if away == 0 {
		return m.Datacenter + " is the nearest datacenter for every player"
	}
	return fmt.Sprintf("%s is the nearest datacenter for %d of %d players, and costs the rest a mean of %.1f ms more than theirs",
		m.Datacenter, players-away, players, extra/float64(away))
}

func (log *Log) describe(member model.Member, m *model.Match) api.EventPlayer {
	p := api.EventPlayer{Player: member.ID}
	if !math.IsNaN(member.Skill) {
		p.Skill = new(member.Skill)
	}
	if id, ping := member.Pings.Best(); ping != datacenter.Unreachable {
		p.Nearest, p.BestPing = log.ledger.Datacenters().Name(id), ping.Milliseconds()
	}
	for i := 0; m != nil && i < len(m.Teams); i++ {
		if at := slices.IndexFunc(m.Teams[i], func(s model.Seat) bool { return s.Player == member.ID }); at >= 0 {
			seat := m.Teams[i][at]
			p.Team, p.Role, p.Ping = new(i), seat.Role, new(seat.Ping.Milliseconds())
		}
	}
	return p
}

// Result logs a match's result.
func (log *Log) Result(queue string, result *api.Result, now time.Duration) {
	log.reported(api.Event{Type: api.EventResult, Queue: queue, Match: result.Match, Result: result}, result.Round, now)
}

// Ended logs the end of a match. One that was not followed has no time at which it began.
func (log *Log) Ended(life *ledger.Life, now time.Duration) {
	e := api.Event{
		Type: api.EventEnded, Queue: life.Queue, Version: life.Version, Match: life.Match, Datacenter: life.Datacenter,
		How: life.Ending.How, Reason: life.Ending.Reason,
	}
	if life.Players > 0 {
		e.Length = new(model.Seconds(now - life.Began))
	}
	log.reported(e, 0, now)
}

// reported logs what may be reported again, under an id that will then be the same.
func (log *Log) reported(e api.Event, round int, now time.Duration) {
	if log.Takes(e.Queue) {
		e.ID = fmt.Sprintf("%s-%.16x", e.Type, sha256.Sum256(fmt.Appendf(nil, "%s %d %s", strings.ToLower(e.Queue), round, e.Match)))
		log.add(e.Queue, e, now)
	}
}

// IsReported tells an event that may be logged again, with the same id, from one whose id is its serial number.
func IsReported(e *ledger.Logged) bool {
	serial, err := strconv.ParseInt(e.ID[strings.LastIndexByte(e.ID, '-')+1:], 16, 64)
	return err != nil || serial != e.Serial
}

// Takes reports whether a queue has events.
func (log *Log) Takes(queue string) bool { return log.queues[strings.ToLower(queue)] }

func (log *Log) add(subject string, e api.Event, now time.Duration) {
	_, waiting := log.ledger.Unpublished()
	switch {
	case waiting <= MaxUnpublished/2:
		clear(log.dropping)
	case log.dropping[subject]:
		return
	case waiting > MaxUnpublished:
		log.dropping[subject] = true
		e = api.Event{Type: api.EventLost, Queue: subject, Reason: "too many events were waiting for the stream"}
	}
	// Going by the time keeps ids apart even if the journal is lost.
	serial := max(log.ledger.LastSerial()+1, int64(now))
	e.Time = time.Unix(0, int64(now)).UTC()
	if e.ID == "" {
		e.ID = fmt.Sprintf("%s-%016x", log.shard, serial)
	}
	log.event = e
	log.buffer, _ = json.Append(log.buffer[:0], &log.event, json.EscapeHTML|json.SortMapKeys) // its numbers are finite
	log.ledger.Commit(&ledger.Logged{Serial: serial, Queue: subject, ID: e.ID, Event: string(log.buffer)})
}

// Published notes that the events up to a serial number are in their stream.
func (log *Log) Published(through int64) {
	if waiting, _ := log.ledger.Unpublished(); len(waiting) > 0 && waiting[0].Serial <= through {
		log.ledger.Commit(&ledger.Published{Through: through})
	}
}
