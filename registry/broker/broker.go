// Package broker runs the NATS server that is embedded in caucus, alone or as
// one node of a cluster.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/internal/durable"
	"github.com/caucus/caucus/internal/gaps"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/keys"
)

const (
	// AdvertiseNothing keeps clients to the addresses that they were given, such as a load balancer's.
	AdvertiseNothing = "none"
	// DefaultConnections is how many clients a broker takes, unless it is told otherwise.
	DefaultConnections = server.DEFAULT_MAX_CONNECTIONS
)

// Options say where a broker listens and stores its streams.
type Options struct {
	Listen string // HOST:PORT; port 0 picks a free one
	Data   string // a folder that no other broker uses
	// NoFlush has writes acknowledged before they are on the disk, so that a power cut loses them.
	NoFlush bool

	// Advertise is the HOST or HOST:PORT at which a cluster tells clients to find
	// this node, or [AdvertiseNothing]. If it is empty, they are told its own addresses.
	Advertise string
	// MaxConnections bounds the clients, the registry's own among them. Zero means [DefaultConnections].
	MaxConnections int

	// A node of a cluster has a Name of its own, listens for the others on
	// Cluster, and finds them by Routes. Those are HOST:PORT.
	Name    string
	Cluster string
	Routes  []string

	// WebSocket is a HOST:PORT for browsers, whose pages must be from one of
	// the Origins, such as "https://play.example.com", unless one is "*".
	WebSocket string
	Origins   []string

	// LeafNodes is a HOST:PORT for leaf nodes, which log in as clients do. Their
	// clients reach the broker's JetStream by the name of its Domain.
	LeafNodes string
	Domain    string

	// With Keys, every port needs TLS, and only the registry and those whom its
	// gate admits can connect.
	Keys *keys.Node

	Log *slog.Logger

	noPort bool // only this process can connect
}

// A Broker is a running NATS server with JetStream.
type Broker struct {
	options Options
	server  atomic.Pointer[server.Server] // replaced to recover from a full disk
	diskErr atomic.Pointer[error]
	lock    *flock.Flock

	healing     sync.WaitGroup
	stopHealing context.CancelFunc
}

// Start returns once the broker accepts connections. If its disk is full, now or
// later, it carries messages and stores none until there is room again.
func Start(ctx context.Context, o Options) (_ *Broker, err error) {
	if _, err := o.server(); err != nil {
		return nil, err
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	b := &Broker{options: o}
	if b.lock, err = lockFolder(o.Data); err != nil {
		return nil, err
	}
	if err := o.checkFolder(); err != nil {
		return nil, errors.Join(err, b.lock.Unlock())
	}
	// JetStream mends its files as it starts, which it must not begin without room to finish.
	if err := probeDisk(o.Data); isFull(err) {
		b.writeFailed(err)
	}
	if err := b.start(ctx, b.DiskError() == nil); err != nil {
		return nil, errors.Join(err, b.lock.Unlock())
	}
	b.options.keepPorts(b.server.Load())
	ctx, b.stopHealing = context.WithCancel(context.WithoutCancel(ctx))
	b.healing.Go(func() { b.healDisk(ctx) })
	return b, nil
}

func (b *Broker) start(ctx context.Context, jetStream bool) error {
	options, err := b.options.server()
	if err != nil {
		return err
	}
	options.JetStream = jetStream && !b.options.Joins()
	// What a killed server had written and not flushed is about to be read, and acknowledged to whoever repeats it.
	if options.JetStream && options.SyncAlways && b.options.has(storeFolder) {
		if err := durable.FlushAll(filepath.Join(b.options.Data, storeFolder)); err != nil {
			return fmt.Errorf("data folder: %w", err)
		}
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	b.server.Store(s)
	// NewServer would refuse an app's origin, such as capacitor://localhost, which Start and each handshake take.
	options.Websocket.AllowedOrigins = b.options.allowedOrigins()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s.SetLogger(logger{b.options.Log, ctx, fail, b.writeFailed, rate.NewLimiter(2, 20)}, false, false)
	s.Start()
	for ready := false; !ready; ready = s.ReadyForConnections(50 * time.Millisecond) {
		if ctx.Err() != nil {
			b.stop()
			return fmt.Errorf("starting NATS: %w", context.Cause(ctx))
		}
	}
	return nil
}

func (b *Broker) stop() {
	b.server.Load().Shutdown()
	b.server.Load().WaitForShutdown()
}

// keepPorts has a restarted server listen on the free ports that the first one picked.
func (o *Options) keepPorts(s *server.Server) {
	keep := func(address *string, listening string) {
		if host, port, _ := net.SplitHostPort(*address); port == "0" {
			*address = net.JoinHostPort(host, listening[strings.LastIndexByte(listening, ':')+1:])
		}
	}
	keep(&o.Listen, s.ClientURL())
	keep(&o.WebSocket, s.WebsocketURL())
	keep(&o.Cluster, s.ClusterAddr().String())
}

// ownConsumers is room on a stream for those of the registry and of backups.
const ownConsumers = 100

func (o Options) server() (*server.Options, error) {
	options := &server.Options{
		ServerName:      o.Name,
		NoSigs:          true,
		DontListen:      o.noPort,
		JetStream:       true,
		JetStreamDomain: o.Domain,
		StoreDir:        o.Data,
		SyncAlways:      !o.NoFlush,
		MaxConn:         o.MaxConnections,
		// A write that a stall interrupts fails if this passes meanwhile, and the registry's own
		// connection would go, with all the requests on it. What a client leaves unread has a bound in bytes.
		WriteDeadline: time.Minute,
		// The streams bound themselves. Left to itself, the server would refuse
		// to create one whose bound is more than the disk has free.
		JetStreamMaxStore:  1 << 50,
		JetStreamMaxMemory: 1 << 30,
		// Its default of 1,000 for each stream is too few for a fleet in each of as many datacenters.
		JetStreamLimits: server.JSLimitOpts{DefaultMaxConsumers: gaps.MaxReaders + ownConsumers},
	}
	var err error
	options.Host, options.Port, err = splitAddress(o.Listen)
	if err == nil && o.Cluster != "" {
		err = o.join(options)
	}
	if err == nil && o.WebSocket != "" {
		err = o.listenForBrowsers(&options.Websocket)
	}
	if err == nil && o.LeafNodes != "" {
		err = o.listenForLeaves(&options.LeafNode)
	}
	if err == nil && o.Advertise != "" {
		err = o.advertise(options)
	}
	if o.Keys != nil {
		secure(options, o.Keys)
	}
	return options, cmp.Or(err, streams.CheckDomain(o.Domain))
}

func (o Options) join(options *server.Options) (err error) {
	options.Cluster.Name = "caucus"
	// Left to itself, the server would send into a dead route for over a minute.
	options.Cluster.PingInterval, options.Cluster.MaxPingsOut = 2*time.Second, 3
	options.Cluster.WriteDeadline = server.DEFAULT_FLUSH_DEADLINE
	if options.Cluster.Host, options.Cluster.Port, err = splitAddress(o.Cluster); err != nil {
		return err
	}
	for _, route := range o.Routes {
		route = strings.TrimPrefix(strings.TrimSpace(route), "nats://")
		if _, _, err := splitAddress(route); err != nil {
			return err
		}
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats", Host: route})
	}
	return nil
}

func (o Options) listenForBrowsers(options *server.WebsocketOpts) (err error) {
	options.NoTLS = o.Keys == nil
	options.Host, options.Port, err = splitAddress(o.WebSocket)
	return err
}

func (o Options) allowedOrigins() []string {
	if slices.Contains(o.Origins, "*") {
		return nil
	}
	return append([]string{"https://none.invalid"}, o.Origins...) // an empty list would admit all
}

func (o Options) listenForLeaves(options *server.LeafNodeOpts) (err error) {
	options.PingInterval, options.MaxPingsOut, options.WriteDeadline = 2*time.Second, 3, server.DEFAULT_FLUSH_DEADLINE
	options.Host, options.Port, err = splitAddress(o.LeafNodes)
	if err == nil && options.Port == server.RANDOM_PORT {
		err = errors.New("the port for leaf nodes cannot be 0, as nobody would learn which was picked")
	}
	return err
}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// advertise names the same host to browsers and leaf nodes as to other clients, each with its own port.
func (o Options) advertise(options *server.Options) error {
	if strings.EqualFold(o.Advertise, AdvertiseNothing) {
		options.Cluster.NoAdvertise, options.LeafNode.NoAdvertise = true, true
		return nil
	}
	host, port, err := splitAddress(o.Advertise)
	if err != nil {
		host, port = strings.Trim(o.Advertise, "[]"), server.RANDOM_PORT
	}
	if !hostName.MatchString(host) && net.ParseIP(host) == nil {
		return fmt.Errorf("the address to advertise, %q, is not HOST, HOST:PORT or %s", o.Advertise, AdvertiseNothing)
	}
	// To the server, an advertised port of -1 means the one that it listens on.
	options.ClientAdvertise = net.JoinHostPort(host, strconv.Itoa(port))
	options.Websocket.Advertise = net.JoinHostPort(host, strconv.Itoa(server.RANDOM_PORT))
	options.LeafNode.Advertise = options.Websocket.Advertise
	return nil
}

func splitAddress(address string) (string, int, error) {
	host, digits, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("%q is not HOST:PORT", address)
	}
	if port == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(port), nil
}

// URL returns the address at which clients connect.
func (b *Broker) URL() string { return b.server.Load().ClientURL() }

// WebSocketURL returns the address at which browsers connect, if it has one.
func (b *Broker) WebSocketURL() string { return b.server.Load().WebsocketURL() }

// InProcess connects a client to the broker without a socket.
func (b *Broker) InProcess() nats.Option { return nats.InProcessServer(currentServer{b}) }

type currentServer struct{ *Broker }

func (c currentServer) InProcessConn() (net.Conn, error) {
	s := c.server.Load()
	if !s.Running() {
		return nil, server.ErrServerNotRunning
	}
	return s.InProcessConn()
}

// Close stops the broker. In a cluster, it first hands over the streams it leads.
func (b *Broker) Close() {
	b.stopHealing()
	b.healing.Wait()
	b.stop()
	_ = b.lock.Unlock() // the lock goes with the process in any case
}
