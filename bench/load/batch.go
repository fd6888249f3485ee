package load

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/caucus/caucus/registry/api"
)

const (
	// batchMark begins the last word of a batch's inbox.
	batchMark = "b"
	batchWait = 20 * time.Millisecond
)

// A batch is the tickets that a backend asks about together, again and again.
// One that has ended gives its place to a new one.
type batch []int

func (d *driver) startBatches() {
	d.batches = make([]batch, max(1, d.InFlight/d.Batch))
	for n := range d.batches {
		for range d.Batch {
			d.batches[n] = append(d.batches[n], d.audit.issue())
		}
		d.sendBatch(d.senders[n%len(d.senders)], n)
	}
}

func (d *driver) sendBatch(s *sender, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffer = append(s.buffer[:0], `{"registrations":[`...)
	for _, ticket := range d.batches[n] {
		s.buffer = append(d.templates[ticket%len(d.templates)].fill(s.buffer, ticket), ',')
	}
	s.buffer = append(s.buffer[:len(s.buffer)-1], "]}"...)
	d.publish(s, api.Batches.For(d.Queue), s.inbox+batchMark+strconv.Itoa(n), s.buffer)
}

func (d *driver) hearBatch(s *sender, n int, data []byte) {
	var reply struct {
		Answers []json.RawMessage `json:"answers"`
	}
	if _, err := json.Parse(data, &reply, json.ZeroCopy); err != nil || len(reply.Answers) != len(d.batches[n]) {
		d.audit.lost(d.batches[n][0], fmt.Errorf("its batch was answered %.200s", data))
		return
	}
	goOn := d.sending.Load()
	for i, ticket := range d.batches[n] {
		if v := d.count(ticket, reply.Answers[i]); goOn && !v.open() {
			d.batches[n][i] = d.audit.issue()
		}
	}
	if goOn {
		d.sendBatch(s, n)
	}
}

func (s *Suite) batched(ctx context.Context, r *rig) error {
	l := s.load("plain")
	l.Batch = 100
	_, err := s.overEcho(ctx, plainRow+", 100 registrations to a request", l, s.Connections, r.dial)
	return err
}
