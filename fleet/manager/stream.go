package manager

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/gaps"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// serveFromStream is for a manager with no Host, which has its datacenter to itself.
// One with a Host hears its allocations in its inbox.
func (l *link) serveFromStream(ctx context.Context) error {
	consumer, err := l.consumer(ctx)
	if err != nil {
		return err
	}
	// An allocation is stamped by the NATS server's clock, which may not be ours.
	skew := time.Since(consumer.CachedInfo().TimeStamp)

	missed := gaps.NewReader(l.conn, api.AllocationStream, consumer.CachedInfo().Name)
	session, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	consuming, err := consumer.Consume(
		func(msg jetstream.Msg) { l.take(ctx, msg, skew); missed.Handled(msg) },
		jetstream.PullHeartbeat(time.Second), jetstream.PullMaxMessages(streams.Batch(consumer, jetstream.DefaultMaxMessages)),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }),
	)
	if err != nil {
		return err
	}
	defer func() {
		closed := consuming.Closed()
		consuming.Stop()
		<-closed
	}()
	l.working.Go(func() { l.logGaps(session, missed) })
	l.Log.Info("taking allocations")
	return l.report(session)
}

// logGaps goes by the clock, and not by batches: a manager always has a pull waiting.
func (l *link) logGaps(ctx context.Context, missed *gaps.Reader) {
	defer missed.Leave(ctx)
	for pause := time.Duration(0); retry.Sleep(ctx, pause); pause = reportEvery {
		_ = missed.Check(ctx, nil, func(gap gaps.Gap) error {
			l.Log.Error("allocations were lost, and their matches got no server here", "since", gap.Since, "because", gap.Reason)
			return nil
		})
	}
}

// take starts work on an allocation from JetStream, and acknowledges it when that is done.
func (l *link) take(ctx context.Context, msg jetstream.Msg, skew time.Duration) {
	j, err := l.read(msg, skew)
	if err != nil {
		if !errors.Is(err, errOtherHosts) {
			l.complain("ignored an allocation", "error", err)
		}
		_ = access.Ack(l.conn, msg)
		return
	}
	if _, taken := l.inFlight.LoadOrStore(j.ID, true); taken {
		return
	}
	l.working.Go(func() {
		defer l.inFlight.Delete(j.ID)
		l.host(ctx, j)
		if ctx.Err() == nil {
			_ = access.Ack(l.conn, msg) // if this is lost, the work is repeated to the same end
		}
	})
}

func (l *link) read(msg jetstream.Msg, skew time.Duration) (job, error) {
	metadata, err := msg.Metadata()
	if err != nil {
		return job{}, err
	}
	j := job{published: metadata.Timestamp.Add(skew), redelivered: metadata.NumDelivered > 1}
	if err := json.Unmarshal(msg.Data(), &j.Allocation); err != nil {
		return job{}, err
	}
	return j, l.check(j.Allocation)
}

// consumer makes the durable consumer anew if it was lost with the registry's disk.
func (l *link) consumer(ctx context.Context) (jetstream.Consumer, error) {
	name := "fleet-" + strings.ToLower(l.Datacenter)
	js, err := access.Allocations(l.conn, name, l.Datacenter)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, replyWithin)
	defer cancel()
	return streams.Consumer(ctx, js, api.AllocationStream, jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: api.Allocations.For(l.Datacenter),
		DeliverPolicy: jetstream.DeliverNewPolicy, // none is sent before the first report
		AckWait:       time.Second,                // so that a successor can still meet the deadline
		MaxAckPending: maxInFlight,
	})
}
