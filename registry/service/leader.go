package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

const (
	// awayAfter is how long the leader goes on deciding without a page being stored.
	// By then players may have been unable to reach it too, and must not be expired for that.
	awayAfter = ledger.Away
	// stalledAfter is how long one write may take before requests are turned away.
	stalledAfter = 2 * time.Second

	// A batch of calls ends at a count or a time, as a few can be as dear as thousands.
	callsAtOnce = 256
	serveFor    = 4 * time.Millisecond

	maxBacklog = 8 // pages waiting to be written
	// maxUnwritten bounds the replies that wait for a slow write, by their own bytes and their requests'.
	maxUnwritten = 4 << 20
)

// A leader is one term of leading a shard. Its goroutine alone touches the registry.
type leader struct {
	*shard
	title       string // the process's name and the term
	config      *model.Config
	registry    *registry.Registry
	writer      *journal.Writer
	stream      *journal.Stream
	intake      *intake
	allocations *allocationWriter
	events      *eventWriter

	began      time.Time
	epoch      time.Duration // the registry's time when the term began
	handedOver bool          // its predecessor resigned, so no request was lost

	serving   backlog.Request // the one whose action is running
	unwritten int             // bytes of the requests served, and their replies, since the last write began

	writing      *journal.Page
	writeBegan   time.Duration
	stored       time.Duration // when a page was last stored
	woke         time.Duration // when the loop last began some work
	share        loopShare
	holdsChecked time.Duration
	marked       time.Duration // see markProgress
	reconnects   uint64
	toWrite      chan *journal.Page
	written      chan error
}

// A call is a request, decoded and ready for the leader.
type call struct {
	backlog.Request
	config *model.Config // by which it was decoded
	do     action
}

type action func(l *leader, now time.Duration)

func newLeader(s *shard, stream *journal.Stream, reader *journal.Reader, in *intake, title, term string) *leader {
	l := &leader{
		shard: s, title: title, config: in.config(), stream: stream, intake: in, allocations: newAllocationWriter(s),
		// A clock that is behind the last leader's must not make tickets younger.
		began: time.Now(), epoch: max(time.Duration(time.Now().UnixNano()), reader.Time()),
		reconnects: s.service.reconnects(), handedOver: reader.Resigned(),
		toWrite: make(chan *journal.Page, 1), written: make(chan error, 1),
	}
	s.marks.learn(reader.Ledger())
	// These are taken before the registry can add any that are not yet stored.
	unpublished, _ := reader.Ledger().Unpublished()
	l.events = newEventWriter(s, slices.Clone(unpublished))
	l.registry = registry.New(l.config, s.name, reader.Ledger(), term, l.epoch)
	l.writer = reader.Writer(in.assigner.plan.Load().signature, l.registry)
	l.writer.Within(stream.Room())
	l.stored, l.woke = l.now(), l.now()
	return l
}

func (l *leader) now() time.Duration { return l.epoch + time.Since(l.began) }

// wake returns the time at which some work begins. If the process has been stopped since the last, the registry
// must hear of that before any request, or it would take the silence for a lull in which leases and outcomes ran out.
func (l *leader) wake() time.Duration {
	now := l.now()
	if now > l.woke+awayAfter {
		l.registry.Returned(now)
		l.writeBegan = now // the journal is not to blame
	}
	l.woke = now
	return now
}

// run leads until it is fenced, or until ctx ends and it has resigned.
func (l *leader) run(ctx context.Context) error {
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	toSend := make(chan *journal.Page, maxBacklog)
	workers.Go(func() { l.intake.run(working) })
	workers.Go(func() { l.intake.assigner.run(working) })
	workers.Go(func() { l.commit(working, toSend) })
	workers.Go(func() { l.send(working, toSend) })
	workers.Go(func() { l.allocations.run(working) })
	workers.Go(func() { l.events.run(working) })
	workers.Go(func() { l.keepSwept(working) })
	workers.Go(l.enforceBans(working))
	l.ratings.keep(l.shard, l.config, true)
	l.health.turning.beat()
	l.health.leading.Store(true)
	l.service.metrics.terms.WithLabelValues(l.name).Inc()
	defer func() {
		l.health.leading.Store(false)
		l.intake.close()
		stop()
		workers.Wait()
		l.health.betweenWrites.reset()
		l.writer.Close()
	}()

	l.log.Info("leading", "as", l.title, "waiting", l.registry.Waiting())
	l.announce(!l.handedOver)
	if err := l.loop(ctx); err != nil {
		return err
	}
	return l.resign()
}

func (l *leader) loop(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		now := l.wake()
		l.health.turning.beat()
		working := now < l.stored+awayAfter && l.writer.Backlog() < maxBacklog
		stalled := l.writing != nil && now > l.writeBegan+stalledAfter && len(l.written) == 0
		// One that is cut off from the journal is never fenced, and would go on refusing what its successor answers.
		if stalled && l.service.peers.say(l.name, func(r shardReport) bool { return r.Writer != "" && r.Writer != l.title }) {
			return journal.ErrFenced
		}

		next, calls, tasks := now+journal.Heartbeat/4, l.intake.calls, l.tasks
		if working {
			l.checkHolds(now)
			l.advance(now)
			next = min(next, l.registry.Wake())
			if !l.share.mayServe() {
				calls = nil
			}
		}
		// A page must not say that the shard has given up a queue which it still serves.
		if plan := l.intake.assigner.plan.Load(); plan.config == l.config {
			l.writer.Sign(plan.signature)
		} else if l.writing == nil {
			l.writer.Mark(journal.Rebuilding)
		}
		l.markProgress(now)
		l.write(now)
		if !stalled && (!working || l.unwritten > maxUnwritten) {
			calls, tasks = nil, nil
		}
		inherited := l.intake.assigner.inherited
		if l.writer.Backlog() > 0 || !working {
			inherited = nil
		}
		l.service.metrics.turned(l.name, l.now()-now)

		// Requests and stored pages go first, or busy queues would take several turns to their one.
		due := timer.C
		timer.Reset(next - now)
		if len(calls)+len(l.written) > 0 {
			due = nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		case c := <-calls:
			l.serve(c, stalled)
		case do := <-tasks:
			do(l, stalled)
		case records := <-inherited:
			l.registry.Inherit(records, l.wake())
		case matches := <-l.allocations.delivered:
			l.delivered(matches)
		case err := <-l.written:
			if err != nil {
				return err
			}
			l.acknowledged()
		}
	}
}

// advance does a turn of the work that is due, unless requests are waiting for their share of the loop.
func (l *leader) advance(now time.Duration) {
	if l.share.mayAdvance() || len(l.intake.calls) == 0 {
		clearing := l.registry.Advance(now)
		l.share.advanced(l.now()-now, clearing)
	}
}

// serve takes a call, and those behind it, so that they share a page.
func (l *leader) serve(first call, stalled bool) {
	now := l.wake()
	take := func(c call) {
		l.serving, l.unwritten = c.Request, l.unwritten+c.Bytes
		if c.config != l.config { // the config was reloaded after it was decoded
			c = l.intake.decode(l.config, c.Request)
		}
		switch {
		case c.do == nil:
		case stalled:
			l.intake.refuse(c.Reply, l.unwritable("the registry cannot write its journal"))
		default:
			c.do(l, now)
		}
		l.serving.Done()
	}
	take(first)
	for n := min(len(l.intake.calls), callsAtOnce); n > 0 && l.now() < now+serveFor; n-- {
		if l.unwritten > maxUnwritten && !stalled {
			break
		}
		take(<-l.intake.calls)
	}
	took := l.now() - now
	l.share.served(took)
	l.service.metrics.turned(l.name, took)
}

func (l *leader) delivered(matches []string) {
	for _, match := range matches {
		l.registry.Delivered(match)
	}
	l.allocations.pending.Add(-int64(len(matches)))
}

// overloaded reports whether anyone's new tickets are being turned away.
func (l *leader) overloaded() bool {
	return l.intake.waiting.HasExcess() || l.allocations.behind() || l.writer.Crowded()
}

func (l *leader) write(now time.Duration) {
	if page := l.writer.Next(now); page != nil {
		l.allocations.pending.Add(int64(len(page.Allocations)))
		l.writing, l.writeBegan, l.unwritten = page, l.now(), 0
		l.toWrite <- page
	} else if l.writing == nil {
		l.unwritten = 0 // those requests left nothing to write
	}
}

// acknowledged runs when a page has been stored, which proves that this is still the leader.
func (l *leader) acknowledged() {
	page, now := l.writing, l.now()
	l.writer.Stored()
	l.health.sawWrite(&l.title)
	l.service.metrics.stored(l.name, len(page.Data), now-l.writeBegan)
	l.writer.Recycle(page)

	if reconnects := l.service.reconnects(); now > l.stored+awayAfter || reconnects != l.reconnects {
		l.log.Warn("back in touch with the journal", "after", (now - l.stored).Round(time.Millisecond))
		l.reconnects = reconnects
		l.registry.Returned(now)
		l.announce(true)
	}
	if config := l.intake.config(); config != l.config && page.Marks&journal.Rebuilding != 0 {
		l.reconfigure(config, now)
	}
	l.writing, l.stored = nil, l.now()
	l.service.metrics.turned(l.name, l.stored-now)
}

func (l *leader) reconfigure(config *model.Config, now time.Duration) {
	gains := slices.ContainsFunc(config.QueuesOf(l.name), func(q *model.Queue) bool {
		was, _ := l.config.Queue(q.Name)
		return was == nil || was.Shard != l.name
	})
	l.config = config
	l.registry.Reconfigure(config, now)
	l.ratings.keep(l.shard, config, true)
	if err := l.intake.listen(config); err != nil {
		l.log.Error("cannot listen for the new queues", "error", err)
	}
	if gains { // nobody has been answering for that queue
		l.announce(true)
	}
	l.log.Info("the new config is in force", "waiting", l.registry.Waiting())
}

func (l *leader) announce(mayHaveLost bool) {
	// Clients spread their repeated requests over enough time for the shard to take them all.
	const leastSpread, repeatsPerSecond = 0.1, 30_000
	a := api.Announcement{Shard: l.name, Leader: l.title}
	for _, q := range l.config.QueuesOf(l.name) {
		a.Queues = append(a.Queues, q.Name)
	}
	if mayHaveLost {
		a.ResendWithin = leastSpread + float64(l.registry.Waiting())/repeatsPerSecond
	}
	l.service.publish(api.Leaders.For(l.name), encode(a))
}
