package manager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

const (
	reportEvery = time.Second
	lookEvery   = 25 * time.Millisecond  // for a change worth reporting sooner
	retryEvery  = 250 * time.Millisecond // while a registry cannot be reached
	replyWithin = 2 * time.Second        // before a request counts as lost

	maxUnheeded = 10   // the registry signals at least every third second
	maxInFlight = 4096 // allocations taken and not yet dealt with
)

// A link is the manager's tie to one registry.
type link struct {
	Manager
	conn    *nats.Conn
	signals *signals
	inbox   string
	started time.Time

	owesReport atomic.Bool
	unheeded   atomic.Int32 // reports sent on the clock since the last scaling signal
	inFlight   sync.Map     // the ids of the matches being dealt with
	confirming sync.Map     // of those, the ones that have no verdict yet
	stopping   sync.Map     // the ids of the matches whose servers are being stopped
	working    sync.WaitGroup
	complaints rate.Sometimes // keeps a fault that hits every match from flooding the log
	ignored    rate.Sometimes
}

func newLink(m Manager, conn *nats.Conn, signals *signals) *link {
	m.Log = m.Log.With("nats", strings.Join(conn.Servers(), ","))
	return &link{
		Manager: m, conn: conn, signals: signals, inbox: conn.NewInbox(), started: time.Now(),
		complaints: rate.Sometimes{Interval: time.Second}, ignored: rate.Sometimes{Interval: 30 * time.Second},
	}
}

func (l *link) run(ctx context.Context) error {
	defer l.working.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	if _, err := access.Request(l.conn, api.Capacities.For(l.Datacenter), nil); err != nil {
		return err // the credentials are not this datacenter's
	}
	if err := l.listen(ctx); err != nil {
		return err
	}
	for subject, handler := range map[string]nats.MsgHandler{
		api.Scaling.For(l.Datacenter): l.onScale,
		api.Leaders.For("*"):          func(*nats.Msg) { l.owesReport.Store(true) },
	} {
		subscription, err := l.conn.Subscribe(subject, handler)
		if err != nil {
			return fmt.Errorf("subscribe to %s: %w", subject, err)
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}

	outage := rate.Sometimes{Interval: 30 * time.Second}
	for !l.conn.IsClosed() {
		err := l.serve(ctx)
		if ctx.Err() != nil {
			l.signOff()
			return nil
		} else if errors.Is(err, api.ErrForbidden) || errors.Is(err, streams.ErrLimit) {
			return err
		}
		outage.Do(func() { l.Log.Warn("waiting for the registry", "error", err) })
		retry.Sleep(ctx, retryEvery)
	}
	return errors.Join(nats.ErrConnectionClosed, l.conn.LastError())
}

func (l *link) onScale(msg *nats.Msg) {
	var signal api.Scale
	if err := json.Unmarshal(msg.Data, &signal); err != nil {
		l.complain("ignored a malformed scaling signal", "error", err)
		return
	}
	if l.Host != "" {
		return // its own part comes to its inbox
	}
	l.unheeded.Store(0)
	l.signals.hear(time.Now(), l, signal)
}

// serve takes allocations and reports capacity until either fails. One never
// goes on without the other, since a report invites allocations.
func (l *link) serve(ctx context.Context) error {
	if !l.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	if l.Host == "" {
		return l.serveFromStream(ctx)
	}
	l.Log.Info("taking allocations")
	return l.report(ctx)
}

// report publishes the capacity on change and every second, until ctx ends or
// the connection drops. Reports saved up for a reconnect would be stale.
func (l *link) report(ctx context.Context) error {
	var (
		last       []api.Servers
		due        time.Time
		reconnects = l.conn.Stats().Reconnects
	)
	for ; ctx.Err() == nil; retry.Sleep(ctx, lookEvery) {
		if !l.conn.IsConnected() || l.conn.Stats().Reconnects != reconnects {
			return nats.ErrDisconnected
		}
		owed, servers := l.owesReport.Swap(false), l.Provider.Servers()
		if !owed && time.Now().Before(due) && slices.Equal(servers, last) {
			continue
		}
		if len(servers) > 0 && !time.Now().Before(due) && l.unheeded.Add(1) == maxUnheeded {
			l.Log.Warn("no scaling signal answers the reports: is a registry running, with this datacenter in its config as managed = true?")
		}
		last, due = slices.Clone(servers), time.Now().Add(reportEvery)
		if err := l.publish(api.Capacity{Versions: servers}); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// signOff sends matches to the other hosts at once, and tells a shutdown from a failure.
func (l *link) signOff() {
	if l.Host != "" && l.conn.IsConnected() && l.publish(api.Capacity{Versions: l.Provider.Servers(), Stopping: true}) == nil {
		_ = l.conn.FlushTimeout(replyWithin) // or else it falls silent
	}
}

func (l *link) publish(c api.Capacity) error {
	c.Datacenter, c.Host, c.Kind, c.Cost = l.Datacenter, l.Host, l.Kind, l.Cost
	if limited, ok := l.Provider.(Limited); ok {
		c.Limit = limited.Limit()
	}
	if troubled, ok := l.Provider.(Troubled); ok {
		c.Problem = fmt.Sprintf("%.256s", troubled.Problem()) // characters, of up to four bytes
	}
	if onDemand, ok := l.Provider.(OnDemand); ok {
		c.BootsWithin = onDemand.BootsWithin().Seconds()
	}
	c.Inbox, c.Started = l.inbox, l.started.UnixMilli()
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return l.conn.Publish(api.Capacities.For(l.Datacenter), data)
}

func (l *link) complain(message string, attrs ...any) {
	l.complaints.Do(func() { l.Log.Warn(message, attrs...) })
}

// ask makes one request of the registry. A refusal is an error.
func ask[Reply, Request any](ctx context.Context, conn *nats.Conn, subject string, request Request) (reply Reply, _ error) {
	data, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, replyWithin)
	defer cancel()
	msg, err := conn.RequestWithContext(ctx, subject, data)
	if err != nil {
		return reply, err
	}
	var refusal api.Refusal
	if json.Unmarshal(msg.Data, &refusal) == nil && refusal.Error != nil {
		return reply, refusal.Error
	}
	err = json.Unmarshal(msg.Data, &reply)
	return reply, err
}
