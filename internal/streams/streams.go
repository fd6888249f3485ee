// Package streams is how every part of Caucus reaches JetStream: in the domain
// that its connection names, and asking for no more than its account allows.
//
// It knows nothing of what a stream holds.
//
// # An account's limits
//
//   - Under max_file, max_bytes_required or disk_max_stream_bytes, each stream gets a size, which is logged. Room
//     that other streams have reserved is left alone, and an account without tiers counts every copy. The quota is
//     shared in proportion to the least sizes, with no journal given over a third, and events and allocations borrow
//     what is left. So 512 MiB gives a lone server's one journal 170, and its allocations the rest.
//   - A journal or a stream of ratings is never made smaller, and grows when a registry starts on a larger quota.
//     "nats stream edit --max-bytes" takes it past its usual most.
//   - With tiers, new streams get three replicas on a cluster whose account may have them, and otherwise one. A
//     stream that has one replica gets three when a cluster's node starts, unless that has --replicas 1.
//   - If max_streams leaves one more stream and 4 MiB free, the page's charts and readers' places are kept there, and
//     otherwise only in memory.
//   - Under max_consumers, each standby needs one on a journal, and on each stream of ratings or bans. So does each
//     reader of allocations or events, on theirs, where the registry takes one more if any reads a single queue or
//     datacenter. With no limit on the account, the server's default_max_consumers holds, which is 1,000 a stream; a
//     node's own allows 2,100.
//   - Under max_ack_pending or max_request_batch, consumers keep fewer messages in flight.
//   - Under max_batch_size, or on a server before 2.12, a stream with one replica takes allocations and events one by
//     one, with a flush for each.
package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// domainHeader keeps a domain with its connection, so that whatever is handed the one has the other.
// The headers for a WebSocket's handshake are the only room that nats.Options leaves its callers.
const domainHeader = "Caucus-Jetstream-Domain"

var notInDomain = regexp.MustCompile(`[\s\pC.*>]`)

// CheckDomain returns what is wrong with the name of a domain.
func CheckDomain(name string) error {
	if utf8.RuneCountInString(name) > 255 || notInDomain.MatchString(name) {
		return fmt.Errorf("%.64q is not a JetStream domain: those have no spaces, dots or wildcards", name)
	}
	return nil
}

// InDomain has a connection use the JetStream of a domain, or that of its own server if the name is "".
func InDomain(name string) nats.Option {
	return func(o *nats.Options) error {
		if name != "" {
			headers := http.Header{}
			maps.Copy(headers, o.WebSocketConnectionHeaders)
			headers.Set(domainHeader, name)
			o.WebSocketConnectionHeaders = headers
		}
		return CheckDomain(name)
	}
}

// Domain returns the name that was given to [InDomain].
func Domain(conn *nats.Conn) string { return conn.Opts.WebSocketConnectionHeaders.Get(domainHeader) }

// API returns what begins the subjects of a connection's JetStream API, up to and with the last dot.
func API(conn *nats.Conn) string {
	if domain := Domain(conn); domain != "" {
		return "$JS." + domain + ".API."
	}
	return jetstream.DefaultAPIPrefix
}

// Open returns a connection's JetStream. To make streams in it, wrap it in an [Account].
func Open(conn *nats.Conn, options ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	return jetstream.NewWithAPIPrefix(conn, API(conn), options...)
}

// Consumer creates a consumer or updates it, with fewer messages in flight if the account allows no more.
func Consumer(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	consumer, err := js.CreateOrUpdateConsumer(ctx, stream, config)
	if codeOf(err) == tooManyUnacknowledged {
		config.MaxAckPending = 0 // the server's default, which is within every limit
		consumer, err = js.CreateOrUpdateConsumer(ctx, stream, config)
	}
	if js.Options().APIPrefix == jetstream.DefaultAPIPrefix && (Absent(err) || errors.Is(err, jetstream.ErrStreamNotFound)) {
		return nil, fmt.Errorf("stream %s: %w; %s", stream, err, BehindALeaf)
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", stream, Explain(err))
	}
	return consumer, nil
}

// ErrNoLeader means that a stream's state cannot be known just now.
var ErrNoLeader = errors.New("the stream has no leader")

// Current finds a stream whose state is to be believed. A replica that has lost
// touch with the leader answers too, and perhaps first, with what it last knew.
func Current(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == "" {
		return nil, ErrNoLeader
	}
	return stream, nil
}

// Reader creates a consumer that keeps no state, and is gone soon after its last use.
func Reader(ctx context.Context, stream jetstream.Stream, from uint64) (jetstream.Consumer, error) {
	return reader(ctx, stream, jetstream.ConsumerConfig{OptStartSeq: from})
}

// HeaderReader is [Reader] without the messages' bodies.
func HeaderReader(ctx context.Context, stream jetstream.Stream, from uint64) (jetstream.Consumer, error) {
	return reader(ctx, stream, jetstream.ConsumerConfig{OptStartSeq: from, HeadersOnly: true})
}

func reader(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	config.DeliverPolicy, config.AckPolicy = jetstream.DeliverByStartSequencePolicy, jetstream.AckNonePolicy
	config.Replicas, config.MemoryStorage, config.InactiveThreshold = 1, true, 10*time.Second
	consumer, err := stream.CreateConsumer(ctx, config)
	if codeOf(err) == noSuchTier {
		config.Replicas = stream.CachedInfo().Config.Replicas
		consumer, err = stream.CreateConsumer(ctx, config)
	}
	return consumer, Explain(err)
}

// Batch returns how many messages one pull may ask a consumer for, up to the number wanted.
func Batch(consumer jetstream.Consumer, wanted int) int {
	if most := consumer.CachedInfo().Config.MaxRequestBatch; most > 0 {
		return min(most, wanted)
	}
	return wanted
}
