package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/wire"
)

const simulatedConfig = `
datacenter = [{name = "plain"}, {name = "managed", managed = true, confirm_within = "2s"}]
queue = [
  {name = "open", team_size = 2, timeout = "20s", lease = "8s"},
  {name = "checked", team_size = 1, timeout = "20s", ready_check = "3s", attributes = ["map"], cooldown = "1s", max_cooldown = "2s", fresh_opponents_for = "2s"},
  {name = "drop-in", mode = "drop-in", team_size = 2, timeout = "20s", servers = {hold = "3s"}},
  {name = "world", mode = "open-world", team_size = 4, world = {max = [300, 100], zone_size = 100}},
]`

type bug string

const (
	noFencing    bug = "the store takes a write whatever came before it"
	earlyReplies bug = "replies leave before their page is stored"
	trimTooEarly bug = "the journal is trimmed as a checkpoint begins"
	blindRetry   bug = "a write that finds its place taken counts as stored"
	blindResult  bug = "a ratings record that finds its place taken counts as stored"
	lostRecord   bug = "a leader changes its ledger, and the record is not written"
)

func TestThePromisesHoldThroughRandomFaults(t *testing.T) {
	skipIfShort(t)
	var total events
	for seed := range uint64(4) {
		s := newSimulation(t, seed, "", &total)
		if err := s.run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	if t.Logf("%+v", total); min(total.terms, total.fenced, total.trims, total.lostAcks, total.matches, total.reservations, total.migrations, total.compared, total.results, total.rewrites) < 50 {
		t.Errorf("the faults were too few to prove much")
	}
}

func TestTheSimulationFindsPlantedBugs(t *testing.T) {
	skipIfShort(t)
	for _, planted := range []bug{noFencing, earlyReplies, trimTooEarly, blindRetry, lostRecord, blindResult} {
		var err error
		for seed := uint64(0); seed < 12 && err == nil; seed++ {
			err = newSimulation(t, seed, planted, new(events)).run()
		}
		if t.Logf("%s: %v", planted, err); err == nil {
			t.Errorf("it went unnoticed that %s", planted)
		}
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it has one goroutine, and takes minutes under the race detector")
	}
}

// A simulation is three nodes, a store, players, fleets and game servers, on a network
// that loses, repeats, delays and reorders. One seeded generator picks every step.
type simulation struct {
	*audit
	*events
	rng     *rand.Rand
	planted bug
	config  *model.Config
	now     time.Duration
	calm    bool // the faults are over

	store    memoryStore
	nodes    [3]node
	players  [24]player
	servers  []*gameServer
	inFlight []delayed
	ledgers  map[pageID]fingerprint
	rated    ratedMatches
}

type events struct{ terms, fenced, trims, lostAcks, matches, reservations, migrations, compared, results, rewrites int }

type delayed struct {
	at     time.Duration
	arrive func()
}

// A node is a standby if it has a reader, and believes that it leads if it has a writer.
type node struct {
	reader    *Reader
	heard     time.Duration
	title     string
	registry  *registry.Registry
	writer    *Writer
	writing   *Page
	pausedTo  time.Duration
	book      *store.Book // nil until it first reads the ratings
	rewriting bool
}

type player struct {
	api.Registration
	queue   string
	tickets int
}

func newSimulation(t *testing.T, seed uint64, planted bug, count *events) *simulation {
	parsed, err := config.Parse("caucus.toml", []byte(simulatedConfig))
	if err != nil {
		t.Fatal(err)
	}
	s := &simulation{audit: newAudit(), events: count, rng: rand.New(rand.NewPCG(seed, 0)), planted: planted, config: parsed}
	s.servers, s.ledgers = newGameServers(), map[pageID]fingerprint{}
	for _, g := range s.servers {
		s.hosted[g.Server], s.told[g.Server] = true, true // no allocation starts these
	}
	s.store = memoryStore{simulation: s, pages: map[uint64][]byte{}, first: 1}
	s.rated = newRatedMatches(s)
	for i := range s.nodes {
		s.nodes[i].reader = NewReader()
	}
	t.Cleanup(func() {
		for i := range s.nodes {
			s.nodes[i].restart()
		}
	})
	return s
}

func (s *simulation) chance(p float64) bool { return !s.calm && s.rng.Float64() < p }

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(s.rng.Int64N(int64(d)))
}

func (s *simulation) run() error {
	for ; s.now < 190*time.Second && s.broken == nil; s.now += s.upTo(40 * time.Millisecond) {
		s.calm = s.now > 150*time.Second
		s.play(s.rng.IntN(len(s.players)))
		for _, g := range s.servers {
			s.report(g)
		}
		s.toLeaders(func(n *node) {
			n.registry.Report(api.Capacity{Datacenter: "managed", Versions: []api.Servers{{Version: "1", Ready: 3}}}, s.now)
		})
		due := s.inFlight
		s.inFlight = nil
		for _, d := range due {
			if d.at <= s.now {
				d.arrive()
			} else {
				s.inFlight = append(s.inFlight, d)
			}
		}
		for i := range s.nodes {
			s.step(&s.nodes[i])
			s.rate(&s.nodes[i])
		}
	}
	s.matches += len(s.told)
	return cmp.Or(s.broken, s.settled(), s.ratingsSettled())
}

// transmit has a message arrive once, or twice, or never; soon, or seconds later.
func (s *simulation) transmit(arrive func()) {
	for copies := 1; copies > 0; copies-- {
		if s.chance(0.05) {
			copies++
		}
		if delay := s.upTo(50 * time.Millisecond); s.chance(0.05) {
			s.inFlight = append(s.inFlight, delayed{s.now + 100*delay, arrive})
		} else if !s.chance(0.05) {
			s.inFlight = append(s.inFlight, delayed{s.now + delay, arrive})
		}
	}
}

func (s *simulation) toLeaders(hear func(*node)) {
	s.transmit(func() {
		for i := range s.nodes {
			if n := &s.nodes[i]; n.writer != nil && n.pausedTo <= s.now {
				hear(n)
			}
		}
	})
}

// play has a player ask after their ticket, or take a new one once it has ended.
func (s *simulation) play(i int) {
	p := &s.players[i]
	if _, ended := s.outcomes[p.Ticket]; ended || p.Ticket == "" {
		if s.calm {
			return
		}
		p.tickets++
		p.queue = []string{"open", "checked", "open", "checked", "drop-in"}[s.rng.IntN(5)]
		p.Registration = api.Registration{Player: fmt.Sprint("p", i), Ticket: fmt.Sprintf("%d/%d", i, p.tickets), Version: "1", Wait: 2}
		if p.queue != "checked" && s.rng.IntN(3) == 0 {
			p.Also = []string{"checked"}
		}
		p.Attributes = api.Attributes{"map": []string{"dust", "nuke", api.AnyOf("dust", "nuke")}[s.rng.IntN(3)]}
	}
	if p.Pings == nil || s.chance(0.05) {
		p.Pings = map[string]float64{"plain": float64(s.rng.IntN(90)), "managed": float64(s.rng.IntN(90))}
	}
	q, _ := s.config.Queue(p.queue)
	data, _ := json.Marshal(p.Registration)
	ticket, cancel := p.Ticket, s.chance(0.05)
	s.toLeaders(func(n *node) {
		if request, _ := wire.Registration(s.config, q, data); cancel {
			_, _ = n.registry.Cancel(q, api.Cancellation{Ticket: ticket}, s.now) // the next registration tells how it went
		} else if err := n.registry.Register(request, fmt.Sprint(i), nil, s.now); err != nil && err.Code != api.ErrAlreadyQueued && err.Code != api.ErrCooldown {
			s.failf("ticket %s was refused: %v", ticket, err)
		}
	})
}

func (s *simulation) step(n *node) {
	switch {
	case n.pausedTo > s.now:
	case s.chance(0.002):
		n.restart()
	case s.chance(0.003):
		n.pausedTo = s.now + s.upTo(4*time.Second)
	case n.writing != nil:
		s.write(n)
	case n.writer == nil:
		s.follow(n)
	default:
		n.registry.Advance(s.now)
		if s.planted == lostRecord && s.chance(0.01) {
			_, _ = n.registry.Drain(api.DrainRequest{Drain: api.Drain{Version: "unused"}}, s.now)
			n.registry.Effects()
		}
		if n.writing = n.writer.Next(s.now); n.writing == nil {
			return
		}
		if s.wrote(n, n.writing); s.planted == earlyReplies {
			s.release(n, n.writing)
		}
	}
}

func (n *node) restart() {
	if n.writer != nil {
		n.writer.Close()
	}
	*n = node{reader: NewReader()}
}

func (s *simulation) follow(n *node) {
	if n.reader.Sequence()+1 < s.store.first {
		n.reader = NewReader()
	}
	for next := max(n.reader.Sequence()+1, s.store.first); next <= s.store.end; next++ {
		n.heard = s.now
		if err := n.reader.Read(next, s.store.pages[next]); err != nil {
			s.failf("a standby cannot read: %v", err)
			return
		}
		s.compare(n.reader)
	}
	// A standby may also give up on a leader that is alive and well.
	if s.now >= n.heard+n.reader.Patience() || s.chance(0.001) {
		var err error
		n.title = fmt.Sprintf("%x-", s.rng.Uint32())
		if n.writing, err = n.reader.Claim(Signature{Leader: n.title}); err != nil {
			s.failf("a standby cannot take over: %v", err)
		}
	}
}

func (s *simulation) write(n *node) {
	page, err := n.writing, log.Try(context.Background(), &s.store, log.Entry{Sequence: n.writing.Sequence, Data: n.writing.Data})
	switch fenced := errors.Is(err, ErrFenced); {
	case fenced && n.writer == nil:
		n.writing = nil
	case fenced && s.planted != blindRetry:
		s.fenced++
		n.restart()
	case err != nil && !fenced:
	case n.writer == nil:
		s.terms++
		n.registry = registry.New(s.config, "main", n.reader.Ledger(), n.title, s.now)
		n.writer, n.writing = n.reader.Writer(Signature{Leader: n.title}, n.registry), nil
		n.writer.slack, n.writer.growth = 1500, 1 // so that checkpoints are frequent, and span many pages
	default:
		n.writer.Stored()
		n.writing = nil
		if s.planted == trimTooEarly && page.Marks&begins != 0 {
			page.Obsoletes = page.Sequence
		}
		if s.release(n, page); page.Obsoletes > 0 {
			s.trims++
			s.transmit(func() { s.store.first = max(s.store.first, page.Obsoletes) })
		}
	}
}

// release sends what a page held back, unless the node dies first.
func (s *simulation) release(n *node, page *Page) {
	if s.chance(0.003) {
		n.restart()
		return
	}
	for _, record := range page.Records {
		switch record := record.(type) {
		case *ledger.Ended:
			s.decided(record)
			s.played(record.Match.View())
		case *ledger.Reserved:
			s.reservations++
		case *ledger.Migrated:
			s.migrations++
			s.migrated(record)
		}
	}
	for _, order := range page.Orders {
		s.transmit(func() { s.obey(order) })
	}
	for _, reply := range page.Replies {
		s.transmit(func() {
			s.heard(reply.Ticket, s.now)
			i := slices.IndexFunc(s.players[:], func(p player) bool { return p.Ticket == reply.Ticket.ID })
			if check := reply.Ticket.ReadyCheck; check != nil && i >= 0 {
				s.players[i].Accept = check.Match
			}
		})
	}
	for _, a := range page.Allocations {
		s.deliver(n, n.registry, a)
	}
	for _, m := range page.Messages {
		var verdict api.Verdict
		_ = json.Unmarshal(m.Data, &verdict) // confirm wrote it
		s.transmit(func() { s.judged(verdict) })
	}
}

// deliver keeps trying for as long as the same leader lasts, as the courier does.
func (s *simulation) deliver(n *node, leader *registry.Registry, a *api.Allocation) {
	if n.registry != leader {
		return
	}
	stored := !s.chance(0.2)
	if stored && a.Confirm == "" {
		s.hosted[a.ID] = true
	} else if stored {
		s.confirm(api.Confirmation{Match: a.ID, Address: "somewhere"})
	}
	if stored && !s.chance(0.2) {
		leader.Delivered(a.ID)
	} else {
		s.inFlight = append(s.inFlight, delayed{s.now + 300*time.Millisecond, func() { s.deliver(n, leader, a) }})
	}
}

// confirm keeps asking until there is a verdict, as a fleet manager does.
func (s *simulation) confirm(c api.Confirmation) {
	if _, judged := s.hosted[c.Match]; judged {
		return
	}
	s.toLeaders(func(n *node) {
		verdict, _ := json.Marshal(n.registry.Confirm("managed", c, s.now))
		n.writer.Send("fleet", verdict)
	})
	s.inFlight = append(s.inFlight, delayed{s.now + time.Second, func() { s.confirm(c) }})
}

// A memoryStore fails before or after it acts, and may act long after it was asked.
type memoryStore struct {
	*simulation
	pages      map[uint64][]byte
	first, end uint64
}

var errTimeout = errors.New("timeout")

func (m *memoryStore) Append(_ context.Context, e log.Entry) error {
	act := func() error {
		if e.Sequence != m.end+1 && m.planted != noFencing {
			return log.ErrMoved
		}
		m.end++
		m.pages[m.end] = e.Data
		return nil
	}
	if m.chance(0.05) {
		m.transmit(func() { _ = act() })
		return errTimeout
	}
	err := act()
	if m.chance(0.05) {
		m.lostAcks++
		return errTimeout
	}
	return err
}

func (m *memoryStore) Fetch(_ context.Context, sequence uint64) ([]byte, error) {
	if m.chance(0.1) {
		return nil, errTimeout
	}
	if sequence < m.first {
		return nil, nil
	}
	return m.pages[sequence], nil
}

func (m *memoryStore) State(context.Context) (jetstream.StreamState, error) {
	return jetstream.StreamState{LastSeq: m.end}, nil
}
