package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/internal/gaps"
	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

const (
	lookEvery  = 100 * time.Millisecond // while a poll is held
	lookWithin = 2 * time.Second
	// pagesAtOnce bounds what is being read or sent for one sender, as it takes memory and shares the journal's connection.
	pagesAtOnce = 2
	turnWithin  = 5 * time.Second
)

// A poll is one request for events. It reads every queue's, even for a reader of one, so that
// a gap is simply a jump in their numbers. Any process answers it, and keeps nothing afterwards.
type poll struct {
	*Service
	subject string // empty for all
	cursor  gaps.Cursor
	fromNow bool

	sender  string
	endTurn func() // it holds one from when it looks until it rests, or its reply is sent

	events []json.RawMessage
	gaps   int
}

func (s *Service) answerPoll(ctx context.Context, r backlog.Request) {
	p := &poll{Service: s, sender: backlog.SenderOf(r.Msg), endTurn: func() {}, events: []json.RawMessage{}}
	defer func() { p.endTurn() }()
	if page, refusal := p.page(ctx, r.Data); refusal != nil {
		s.publish(r.Reply, encode(api.Refusal{Error: refusal}))
	} else {
		s.publish(r.Reply, appendJSON(nil, &page))
	}
}

// page returns an [api.EventPage], whose events are as they were stored.
func (p *poll) page(ctx context.Context, request []byte) (page eventPage, _ *api.Error) {
	query, refusal := wire.Optional[api.EventPoll](request)
	if refusal != nil {
		return page, refusal
	}
	query.Cursor = text.Fold(query.Cursor)
	if p.fromNow = query.Cursor == api.CursorNow; query.Cursor != "" && !p.fromNow {
		var ok bool
		if p.cursor, ok = gaps.ParseCursor(query.Cursor); !ok {
			return page, api.ErrBadRequest.Errorf(`must be that of an earlier reply, or %q, or left out`, api.CursorNow).In("cursor")
		}
	}
	if page.Without, refusal = p.choose(p.config.Load(), query.Queue); refusal != nil {
		return page, refusal
	}

	if err := p.await(ctx, time.Now().Add(time.Duration(query.Wait*float64(time.Second)))); err != nil {
		return page, api.ErrBusy.Errorf("the events cannot be read just now: %v", err).RetryIn(registry.RetryWhenBusy / 4)
	}
	if p.gaps > 0 {
		p.noteCursorLoss()
	}
	page.Events, page.Cursor = p.events, p.cursor.String()
	return page, nil
}

type eventPage struct {
	Events  []json.RawMessage `json:"events"`
	Cursor  string            `json:"cursor"`
	Without []string          `json:"queues_without_events,omitempty"`
}

// choose refuses a poll that could never have an event. For one of all queues, it returns those that have none.
func (p *poll) choose(config *model.Config, queue string) (without []string, _ *api.Error) {
	if queue != "" {
		q, err := config.Queue(queue)
		if err != nil {
			return nil, err
		} else if !q.Events {
			return nil, api.ErrEventsOff.Errorf("%s has no events: give it events = true in the config", q.Name).In("queue")
		}
		p.subject = api.Events.For(q.Name)
		return nil, nil
	}
	if !slices.ContainsFunc(config.Queues, hasEvents) {
		return nil, api.ErrEventsOff.Errorf("no queue has events: give each events = true in the config")
	}
	for _, q := range config.Queues {
		if !q.Events {
			without = append(without, q.Name)
		}
	}
	return without, nil
}

// await looks until it has an event, or its time is up.
func (p *poll) await(ctx context.Context, until time.Time) error {
	const many, overtime = 32, time.Second // for passing over a backlog of other queues' events
	for {
		before := p.cursor.Seq
		if err := p.takeTurn(ctx); err != nil {
			return err
		} else if err := p.look(ctx); err != nil {
			return err
		}
		switch {
		case p.cursor.Stream == 0: // it has started over
		case len(p.events) > 0:
			return nil
		case p.cursor.Seq >= before+many && time.Since(until) < overtime && ctx.Err() == nil:
		case !p.rest(ctx, until):
			return nil
		}
	}
}

// takeTurn goes to the back of the line, even if the poll has just had one.
func (p *poll) takeTurn(ctx context.Context) (err error) {
	p.endTurn()
	ctx, cancel := context.WithTimeout(ctx, turnWithin)
	defer cancel()
	if p.endTurn, err = p.pageTurns.Take(ctx, p.sender); err != nil {
		return errors.New("the poll has had no turn")
	}
	return nil
}

// rest returns true once the stream may have more, and false once the time is up.
func (p *poll) rest(ctx context.Context, until time.Time) bool {
	p.endTurn()
	for left := time.Until(until); left > 0 && retry.Sleep(ctx, min(left, lookEvery)); left = time.Until(until) {
		if end := p.eventsEnd.find(ctx, p.js); end.Stream != p.cursor.Stream || end.Seq != p.cursor.Seq {
			return true
		}
	}
	return false
}

// A streamEnd is where the events end. All held polls share one, so that many cost no more than one.
type streamEnd struct {
	mu     sync.Mutex
	cursor gaps.Cursor // zero if it could not be found
	found  time.Time
}

func (e *streamEnd) find(ctx context.Context, js jetstream.JetStream) gaps.Cursor {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.found) > lookEvery/2 {
		ctx, cancel := context.WithTimeout(ctx, lookWithin/2)
		defer cancel()
		e.cursor = gaps.Cursor{}
		if stream, err := streams.Current(ctx, js, api.EventStream); err == nil {
			e.cursor = endOf(stream.CachedInfo())
		}
		e.found = time.Now()
	}
	return e.cursor
}

func endOf(info *jetstream.StreamInfo) gaps.Cursor {
	end := gaps.Cursor{Stream: log.Created(info).UnixNano(), Seq: info.State.LastSeq}
	if info.State.Msgs > 0 {
		end.Stored = info.State.LastTime.UnixNano()
	}
	return end
}

// look reads on from the cursor's own message. Finding that unchanged proves that the stream is the same.
func (p *poll) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookWithin)
	defer cancel()
	messages, err := p.read(ctx)
	if err != nil {
		return err
	}
	c := &p.cursor
	found := len(messages) > 0 && messages[0].Seq == c.Seq
	switch {
	case found && c.Stored == messages[0].Time.UnixNano():
	case found && c.Stored != 0:
		p.startOver()
		return nil
	default:
		stream, err := streams.Current(ctx, p.js, api.EventStream)
		if err != nil {
			return err
		} else if !p.locate(stream.CachedInfo(), messages) {
			return nil
		}
	}
	for _, m := range messages {
		if m.Seq <= c.Seq {
			continue
		}
		if m.Seq > c.Seq+1 && p.droppedNone(ctx) {
			c.Seq = m.Seq - 1
		}
		p.tell(c.To(m.Seq, m.Time.UnixNano()))
		if (p.subject == "" || p.subject == m.Subject) && json.Valid(m.Data) {
			p.events = append(p.events, m.Data)
		}
		if len(p.events) >= api.MaxEvents {
			break
		}
	}
	return nil
}

// droppedNone tells the hole that filler leaves from a loss, which is always at the stream's start.
func (p *poll) droppedNone(ctx context.Context) bool {
	stream, err := streams.Current(ctx, p.js, api.EventStream)
	return err == nil && stream.CachedInfo().State.FirstSeq <= p.cursor.Seq
}

// read makes the stream if it is gone, so that its readers hear of that before the next event.
func (p *poll) read(ctx context.Context) ([]streams.Stored, error) {
	most := api.MaxEvents + 1 // with the cursor's own
	if p.fromNow {
		most = 1
	}
	read := func() ([]streams.Stored, error) {
		return streams.Read(ctx, p.conn, api.EventStream, p.cursor.Seq, most, api.MaxEventBytes)
	}
	messages, err := read()
	if errors.Is(err, nats.ErrNoResponders) {
		if err = p.keepEvents(ctx); err == nil {
			return read()
		}
	}
	return messages, err
}

// locate places a cursor whose message was not found. It reports whether what was read before the stream's state follows on.
func (p *poll) locate(info *jetstream.StreamInfo, messages []streams.Stored) bool {
	c, state, created := &p.cursor, info.State, log.Created(info).UnixNano()
	dropped := max(state.FirstSeq, 1) - 1
	if len(messages) > 0 {
		dropped = messages[0].Seq - 1
	}
	// A leader that is being replaced may not know of the latest, but it has none that is both newer and before them.
	cutShort := state.LastSeq < c.Seq && (info.Config.Replicas == 1 || state.LastTime.UnixNano() > c.Stored)
	switch {
	case p.fromNow:
		*c, p.fromNow = endOf(info), false
		return false
	case c.Stream == 0:
		*c = gaps.Cursor{Stream: created, Seq: dropped}
	case c.Stream != created || cutShort:
		p.startOver()
		return false
	case len(messages) == 0 && dropped > c.Seq:
		p.tell(c.To(dropped, 0))
	}
	return true
}

func (p *poll) startOver() {
	p.tell(p.cursor.Replaced())
	p.cursor = gaps.Cursor{}
}

func (p *poll) tell(gap *gaps.Gap) {
	if gap != nil {
		p.gaps++
		p.events = append(p.events, encode(api.Event{ID: gap.ID, Type: api.EventLost, Time: gap.Since, Reason: gap.Reason}))
	}
}

// noteCursorLoss shows a problem for as long as a named reader's would be.
func (s *Service) noteCursorLoss() {
	where, losses := fmt.Sprintf("stream %s, read from %s", api.EventStream, s.where()), s.cursorLosses.Add(1)
	s.problems.note(api.Problem{Kind: eventsLost, Where: where, Text: "events were gone before they were read by a caller of caucus.events"})
	time.AfterFunc(gaps.ShowsFor, func() {
		if s.cursorLosses.Load() == losses {
			s.problems.clear(eventsLost, where)
		}
	})
}
