// Package service puts the registry on NATS. It owns the clock, the goroutines
// and the connection, and decides nothing about matches.
//
// For each of its shards a service is a standby until it can claim the journal,
// and then the leader. A request passes through a leader in this order:
//
//	intake   queues it fairly, decodes it, and refuses what it can without the shard's state
//	leader   applies it to the registry: the one goroutine that may
//	journal  stores the page that holds its effects
//	sender   answers it, and hands any allocation to the allocationWriter
package service

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/gate"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/trace"
)

// Options are what a service needs beside its config. All are optional.
type Options struct {
	Name   string   // shown as the leader in status
	Shards []string // those that it may lead; none means all
	// Replicas is for the streams that it creates. Zero means three on a
	// cluster, and otherwise one.
	Replicas int
	// Alone says that no other leader can be running as the service starts, so
	// it need not wait to see. Being wrong costs one needless failover.
	Alone bool
	// Recorder is given the traffic of the shards that the service leads.
	Recorder *trace.Recorder
	// Centre makes the service a regional fallback, and names the centre's shards.
	// Run fails if their leaders can be reached, as both would match the same players.
	Centre []string
	// Requests is a second connection to the same server, on which to hear requests.
	// A flood of them then cannot delay the journal's acknowledgements.
	Requests *nats.Conn
	// Gate is the one in this process, if there is one. Its refusals join the metrics.
	Gate *gate.Gate
	// ServerKey signs the token of each game server that it allocates.
	ServerKey ed25519.PrivateKey
	// Node is the NATS server in this process, if there is one, and has the same Name.
	Node Node
	Log  *slog.Logger
}

// A Service is one registry process.
type Service struct {
	options Options
	conn    *nats.Conn
	js      *streams.Account
	log     *slog.Logger
	config  atomic.Pointer[model.Config]
	shards  []*shard
	bans    *store.Store
	metrics *metrics
	past    pastIndex

	id           string      // tells it from any other process of the same name
	differs      atomic.Bool // its config differs from what is being served, in a way that matters
	peers        peers
	problems     problems
	queueList    queueList
	eventsEnd    streamEnd
	pageTurns    *backlog.Turns         // of the polls for events
	cursorLosses atomic.Int64           // the polls that it has told of a gap
	diskTrouble  atomic.Pointer[string] // a node whose disk is full; nil if none is known to be
	wasReady     atomic.Bool
	caughtUp     atomic.Bool // its node has been seen with every stream up to date
}

// New returns a service that will run on conn, which should reconnect for ever.
func New(conn *nats.Conn, config *model.Config, options Options) (*Service, error) {
	js, err := streams.Open(conn, jetstream.WithPublishAsyncTimeout(storeTimeout), jetstream.WithPublishAsyncMaxPending(1<<20))
	if err != nil {
		return nil, err
	}
	options.Name, options.Requests = cmp.Or(options.Name, "caucus"), cmp.Or(options.Requests, conn)
	s := &Service{options: options, conn: conn, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler))}
	s.js = &streams.Account{JetStream: js, Needs: s.needs, Replicas: options.Replicas, Log: s.log}
	s.id, s.peers.latest, s.peers.hosted = rand.Text(), map[string]report{}, options.Node == nil
	s.problems.log, s.problems.found = s.log, map[problemKey]api.Problem{}
	s.config.Store(config)
	s.bans = store.NewBans(conn, store.Config{JetStream: s.js, Log: s.log})
	s.bans.Configure(store.Rules{SweepAfter: config.Limits.EraseAfter})
	s.metrics, s.past, s.pageTurns = newMetrics(s), newPastIndex(), backlog.NewTurns(pagesAtOnce)

	names := config.Shards()
	for _, name := range options.Shards {
		if !slices.Contains(names, strings.ToLower(name)) {
			return nil, fmt.Errorf("no queue is in a shard named %q; the config has %s", name, strings.Join(names, ", "))
		}
	}
	for _, name := range names {
		chosen := func(other string) bool { return strings.EqualFold(name, other) }
		if len(options.Shards) == 0 || slices.ContainsFunc(options.Shards, chosen) {
			s.shards = append(s.shards, &shard{
				service: s, name: name, log: s.log.With("shard", name),
				tasks: make(chan task), others: otherShards{}, lookAgain: make(chan struct{}, 1),
			})
		}
	}
	return s, nil
}

// Run serves until ctx ends, then hands its shards over and returns nil. It
// outlasts any outage, and fails only on what needs an operator, such as a
// journal that it cannot read.
func (s *Service) Run(ctx context.Context) error {
	if err := s.checkServer(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if err := s.serveClusterWide(ctx, group); err != nil {
		return err
	}
	group.Go(func() error { return s.keepBans(ctx) })
	group.Go(func() error { return s.exchangeReports(ctx) })
	group.Go(func() error { s.checkSelf(ctx); return nil })
	group.Go(func() error { s.watchReplicas(ctx); return nil })
	group.Go(func() error { s.watchReaders(ctx, api.EventStream, eventsLost, "events"); return nil })
	group.Go(func() error { s.watchReaders(ctx, api.AllocationStream, allocationsLost, "allocations"); return nil })
	group.Go(func() error { s.watchStorage(ctx); return nil })
	comparing, compared := context.WithCancel(ctx)
	group.Go(func() error { return s.compareConfigs(ctx, compared) })
	<-comparing.Done()
	if ctx.Err() != nil {
		return group.Wait()
	}
	group.Go(func() error {
		if err := s.fitAccount(ctx); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		for _, shard := range s.shards {
			group.Go(func() error { return shard.run(ctx) })
		}
		return nil
	})
	return group.Wait()
}

// Reload changes the config, and keeps every ticket that the new one admits.
// If it returns an error, the old config stays.
func (s *Service) Reload(config *model.Config) error {
	old := s.config.Load()
	// A process starts its shards, and they choose their subscriptions, only once.
	if !slices.Equal(old.Shards(), config.Shards()) {
		return errors.New("changing the shards or their order needs a restart")
	}
	for _, q := range config.Queues {
		if was, _ := old.Queue(q.Name); was != nil && was.Shard != q.Shard {
			return fmt.Errorf("moving queue %s to another shard needs a restart", q.Name)
		}
	}
	s.config.Store(config)
	s.bans.Configure(store.Rules{SweepAfter: config.Limits.EraseAfter})
	s.lookAgain()
	return nil
}

// reconnects counts the times that messages may have been lost.
func (s *Service) reconnects() uint64 {
	return s.conn.Stats().Reconnects + s.options.Requests.Stats().Reconnects
}
