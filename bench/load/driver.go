package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

// These begin the last word of an inbox that awaits a ticket's outcome, not its first answer.
const recallMark, rejoinMark = "r", "j"

// A driver is one run of a load.
type driver struct {
	*Load
	subject   string
	echoed    bool
	templates []template
	audit     audit
	senders   []*sender
	posters   []*poster // in their place, with an API
	batches   []batch
	// With a Rate, a ticket's outcome is asked for when it is this old, or at the end.
	recallAfter   time.Duration
	earlierEvents uint64 // in the stream before this run

	began              time.Time
	sending            atomic.Bool
	answered, recalled atomic.Int64
	players, busy      atomic.Int64
	rejoining          atomic.Int64 // requests that are not yet answered

	mu        sync.Mutex
	latencies []time.Duration
}

// A sender is one connection.
type sender struct {
	conn   *nats.Conn
	inbox  string
	mu     sync.Mutex
	buffer []byte
}

func (d *driver) drive(ctx context.Context) (Result, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	wait := api.MaxWait.Seconds()
	if !d.holds() {
		wait = 0
	} else if d.batching() {
		wait = batchWait.Seconds()
	}
	d.templates = d.Crowd.templates(min(maxKinds, max(1024, 4*d.InFlight)), d.Run, wait)
	for _, conn := range d.Conns {
		s := &sender{conn: conn, inbox: conn.NewInbox() + "."}
		sub, err := conn.Subscribe(s.inbox+"*", func(msg *nats.Msg) { d.hear(s, msg) })
		if err != nil {
			return Result{}, err
		}
		defer sub.Unsubscribe() //nolint:errcheck // only a closed connection fails
		if err := sub.SetPendingLimits(-1, -1); err != nil {
			return Result{}, err
		}
		d.senders = append(d.senders, s)
	}

	if d.API != "" {
		var err error
		if d.posters, err = dialPosters(ctx, d.API, d.TLS, d.InFlight); err != nil {
			return Result{}, err
		}
	}

	before, err := d.serverCPU(ctx)
	if err != nil {
		return Result{}, err
	}
	if d.game && !d.echoed {
		d.earlierEvents = d.eventsSoFar(ctx)
	}
	result, err := d.measure(ctx)
	if err != nil {
		return Result{}, err
	}
	unsettled := d.settle(ctx)
	after, err := d.serverCPU(ctx)
	result.Busy, result.Tickets = d.busy.Load(), d.audit.issued()
	result.CPU = (after - before) / time.Duration(max(result.Tickets, 1))
	d.mu.Lock()
	defer d.mu.Unlock()
	slices.Sort(d.latencies)
	if len(d.latencies) > 0 {
		result.P50, result.P99 = d.latencies[len(d.latencies)/2], d.latencies[len(d.latencies)*99/100]
	}
	return result, cmp.Or(ctx.Err(), unsettled, err)
}

func (d *driver) serverCPU(ctx context.Context) (time.Duration, error) {
	if d.CPU == nil {
		return 0, nil
	}
	return d.CPU(ctx)
}

// holds reports whether requests wait for their match, or are only acknowledged.
func (d *driver) holds() bool { return d.Rate == 0 && d.Duration > 0 }

// batching reports whether tickets share requests. The echo's never do.
func (d *driver) batching() bool { return d.Batch > 0 && !d.echoed }

// typicalReply is what the registry sends back in a 6v6 queue.
func (d *driver) typicalReply() []byte {
	ticket := api.Ticket{ID: d.Run + ":" + blank, State: api.Queued, EstimatedWait: new(0.1), Lease: 30}
	if d.holds() {
		team := slices.Repeat([]string{playerID(d.Run, 0)}, 6)
		ticket = api.Ticket{ID: ticket.ID, State: api.Matched, Waited: 0.012, Match: &api.Match{
			ID: "m4q3t3nbqs7c5k2", Queue: d.Queue, Version: d.Version, Datacenter: d.World.Datacenters[0], Teams: [][]string{team, team},
		}}
	}
	reply, _ := json.Marshal(ticket) // every number in it is finite
	return reply
}

func (d *driver) warmUp() time.Duration { return min(d.Duration/5, 2*time.Second) }

func (d *driver) measure(ctx context.Context) (_ Result, err error) {
	var pacing sync.WaitGroup
	defer pacing.Wait()
	d.began = time.Now()
	d.sending.Store(d.Duration > 0)
	defer d.sending.Store(false)
	switch {
	case d.Rate > 0:
		pacing.Go(d.pace)
	case d.API != "":
		d.startPosting(ctx)
	case d.batching():
		d.startBatches()
	default:
		for i := range d.InFlight {
			d.send(d.senders[i%len(d.senders)], d.audit.issue())
		}
	}

	from, before := d.began, int64(0)
	if d.Duration == 0 {
		await(ctx, func() bool { return d.answered.Load() >= int64(d.InFlight) })
	} else {
		retry.Sleep(ctx, d.warmUp())
		from, before = time.Now(), d.players.Load()
		if d.during != nil {
			err = d.during(ctx, d)
		} else {
			retry.Sleep(ctx, d.Duration)
		}
	}
	players := d.players.Load() - before
	return Result{Players: players, PerSecond: float64(players) / time.Since(from).Seconds()}, err
}

// due returns when a ticket should be sent. Timing its answer from then, and
// not from when it was, charges the registry for holding the sender up.
func (d *driver) due(ticket int) time.Duration {
	return time.Duration(float64(ticket) / d.Rate * float64(time.Second))
}

func (d *driver) pace() {
	behind := int(d.Rate * d.recallAfter.Seconds())
	for next := 0; d.sending.Load(); {
		time.Sleep(d.due(next) - time.Since(d.began))
		for now := time.Since(d.began); d.due(next) <= now; next++ {
			if s, ticket := d.senders[next%len(d.senders)], d.audit.issue(); d.insister == nil {
				d.send(s, ticket)
			} else {
				d.insister.ask(ticket, func() { d.send(s, ticket) })
			}
			if old := next - behind; !d.echoed && old >= 0 && d.audit.isOpen(old) {
				d.recall(old)
			}
		}
	}
}

func (d *driver) send(s *sender, ticket int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, subject := &d.templates[ticket%len(d.templates)], d.subject
	if t.subject != "" && !d.echoed {
		subject = t.subject
	}
	s.buffer = t.fill(s.buffer[:0], ticket)
	d.publish(s, subject, s.inbox+strconv.Itoa(ticket), s.buffer)
}

// recall cancels a ticket, which is answered with its outcome if it has one already.
func (d *driver) recall(ticket int) {
	s := d.senders[ticket%len(d.senders)]
	body := fmt.Appendf(nil, `{"ticket":"%s:%0*d"}`, d.Run, len(blank), ticket)
	d.publish(s, api.Cancel.For(cmp.Or(d.templates[ticket%len(d.templates)].queue, d.Queue)), s.inbox+recallMark+strconv.Itoa(ticket), body)
}

// publish leaves a failure to the audit, which finds the ticket unanswered.
func (d *driver) publish(s *sender, subject, inbox string, data []byte) {
	if d.Address == nil {
		_ = s.conn.PublishRequest(subject, inbox, data)
	} else if msg, err := d.Address(s.conn, subject, data); err == nil {
		msg.Reply = inbox
		_ = s.conn.PublishMsg(msg)
	}
}

func (d *driver) hear(s *sender, msg *nats.Msg) {
	number, recalled := strings.CutPrefix(strings.TrimPrefix(msg.Subject, s.inbox), recallMark)
	number, rejoined := strings.CutPrefix(number, rejoinMark)
	number, batched := strings.CutPrefix(number, batchMark)
	ticket, err := strconv.Atoi(number)
	if err != nil {
		return
	}
	if batched {
		d.hearBatch(s, ticket, msg.Data)
		return
	}
	if rejoined {
		d.audit.told(ticket, msg.Data)
		d.rejoining.Add(-1)
		return
	}
	if recalled {
		// A registration over HTTP may still be on its way, and is then recalled again.
		if d.API == "" || readReply(msg.Data) != refused {
			d.audit.told(ticket, msg.Data)
		}
		d.recalled.Add(1)
		return
	}
	if d.insister != nil && !d.insister.settles(ticket, msg.Data) {
		return
	}
	if v := d.count(ticket, msg.Data); d.game && !d.echoed && v >= firstMatch && ticket%rejoinEvery == 0 {
		d.rejoin(s, ticket)
	}
	if d.Rate == 0 && d.sending.Load() {
		d.send(s, d.audit.issue())
	} else if d.Rate > 0 && d.due(ticket) >= d.warmUp() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.latencies = append(d.latencies, time.Since(d.began)-d.due(ticket))
	}
}

// count takes the answer to a registration.
func (d *driver) count(ticket int, reply []byte) verdict {
	v := d.audit.told(ticket, reply)
	switch {
	case v == busy:
		d.busy.Add(1)
	case v >= firstMatch || v == queued && !d.holds():
		d.players.Add(int64(d.templates[ticket%len(d.templates)].players))
	}
	d.answered.Add(1)
	return v
}

// settle waits for the last answers, cancels what is still queued, and audits.
func (d *driver) settle(ctx context.Context) error {
	if (d.echoed || !d.holds()) && !await(ctx, func() bool { return d.answered.Load() >= int64(d.audit.issued()) }) {
		return errors.New("some requests were never answered")
	}
	if d.echoed {
		return nil
	}
	// A cancel may go by another connection than its registration, so let that arrive.
	for _, s := range d.senders {
		if err := s.conn.Flush(); err != nil {
			return err
		}
	}
	retry.Sleep(ctx, 200*time.Millisecond)
	await(ctx, func() bool {
		open := d.audit.open()
		for batch := range slices.Chunk(open, 2000) {
			goal := d.recalled.Load() + int64(len(batch))
			for _, ticket := range batch {
				d.recall(ticket)
			}
			await(ctx, func() bool { return d.recalled.Load() >= goal })
		}
		return len(open) == 0
	})
	await(ctx, func() bool { return !errors.Is(d.audit.check(), errUntold) })
	if !await(ctx, func() bool { return d.rejoining.Load() == 0 }) {
		return errors.New("some requests to rejoin were never answered")
	}
	if err := d.audit.check(); err != nil || !d.game {
		return err
	}
	return d.auditEvents(ctx)
}

func await(ctx context.Context, done func() bool) bool {
	for deadline := time.Now().Add(settleTimeout); !done(); retry.Sleep(ctx, 5*time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}
