package journal

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// A desk is a leader whose every write succeeds at once.
type desk struct {
	t        *testing.T
	config   *model.Config
	registry *registry.Registry
	writer   *Writer
	pages    []*Page      // those that have not been trimmed
	queue    *model.Queue // that players register in
	players  int
}

func newDesk(t *testing.T) *desk {
	parsed, err := config.Parse("caucus.toml", []byte(`datacenter = [{name = "west"}]
queue = [{name = "casual", lease = "0s", timeout = "1h"}, {name = "told", events = true}]`))
	if err != nil {
		t.Fatal(err)
	}
	reader := NewReader()
	claim, _ := reader.Claim(Signature{Leader: "a"})
	d := &desk{t: t, config: parsed, registry: registry.New(parsed, "main", reader.Ledger(), "a", 0), pages: []*Page{claim}, queue: parsed.Queues[0]}
	d.writer = reader.Writer(Signature{Leader: "a"}, d.registry)
	t.Cleanup(d.writer.Close)
	return d
}

func (d *desk) register(version string, now time.Duration) {
	d.players++
	member := model.Member{ID: fmt.Sprint("player-", d.players), Pings: datacenter.Pings{200}}
	if err := d.registry.Register(model.Request{Queue: d.queue, Version: version, Members: []model.Member{member}}, "", nil, now); err != nil {
		d.t.Fatal(err)
	}
}

// store returns the size of the journal.
func (d *desk) store(now time.Duration) (bytes int) {
	for d.registry.Wake() <= now {
		d.registry.Advance(now)
	}
	for page := d.writer.Next(now); page != nil; page = d.writer.Next(now) {
		d.writer.Stored()
		for _, a := range page.Allocations {
			d.registry.Delivered(a.ID)
		}
		if len(page.Data) > 2*pageSize {
			d.t.Fatalf("a page has %d bytes", len(page.Data))
		}
		stored := *page
		stored.Data = slices.Clone(page.Data)
		d.writer.Recycle(page)
		for d.pages = append(d.pages, &stored); d.pages[0].Sequence < page.Obsoletes; {
			d.pages = d.pages[1:]
		}
	}
	for _, page := range d.pages {
		bytes += len(page.Data)
	}
	return bytes
}

func TestTheJournalFollowsTheLiveStateAndNotTheUptime(t *testing.T) {
	d := newDesk(t)
	d.writer.slack = 32 << 10
	d.register("nobody else has this version", 0)
	var largest [4]int // in each span of ten minutes
	now := time.Duration(0)
	for ; now < 40*time.Minute; now += time.Second {
		for range 10 {
			d.register("1", now)
		}
		largest[now/(10*time.Minute)] = max(largest[now/(10*time.Minute)], d.store(now))
	}
	if largest[3] > largest[0]*3/2 {
		t.Errorf("under steady traffic the journal grew: %v", largest)
	}
	if idle := d.store(now + 15*time.Minute); idle > 2*d.writer.slack {
		t.Errorf("with one ticket left the journal has %d bytes", idle)
	}

	r := NewReader()
	for _, page := range d.pages {
		if err := r.Read(page.Sequence, page.Data); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := r.Claim(Signature{Leader: "b"}); err != nil || r.Ledger().Waiting() != 1 {
		t.Errorf("what remains has %d tickets; %v", r.Ledger().Waiting(), err)
	}
}

func TestABurstIsSplitIntoPagesThatNATSTakes(t *testing.T) {
	d := newDesk(t)
	for range 12_000 {
		d.register("1", 0)
	}
	if d.store(0); len(d.pages) < 4 {
		t.Errorf("the burst took %d pages", len(d.pages))
	}
}

func TestADecisionThatSpansPagesIsKeptWholeOrNotAtAll(t *testing.T) {
	d := newDesk(t)
	d.queue, d.writer.slack = d.config.Queues[1], 1<<30
	for _, burst := range []int{3000, 1, 100, 100, 100, 100, 100, 100, 1500, 50, 700, 7} {
		for range burst {
			d.register("1", 0)
		}
		d.writer.Collect()
	}
	d.store(0)

	toldOf := 0 // events, by the pages so far
	for stored, page := range d.pages {
		for _, record := range page.Records {
			if _, is := record.(*ledger.Logged); is {
				toldOf++
			}
		}
		// The leader dies here, and a standby reads on past its successor's claim.
		r := NewReader()
		for _, page := range d.pages[:stored+1] {
			if err := r.Read(page.Sequence, page.Data); err != nil {
				t.Fatal(err)
			}
		}
		claim, _ := r.Claim(Signature{Leader: "b"})
		if err := r.Read(claim.Sequence, claim.Data); err != nil {
			t.Fatal(err)
		}

		matched := 0
		for record := range r.Ledger().Checkpoint() {
			if e, is := record.(*ledger.Ended); is {
				matched += len(e.Tickets)
			}
		}
		tickets := matched + r.Ledger().Waiting()
		events, _ := r.Ledger().Unpublished()
		if want := tickets + matched + matched/12; len(events) != want || toldOf != want {
			t.Errorf("after page %d, %d of %d tickets are matched, which makes %d events; %d are kept and %d were told", page.Sequence, matched, tickets, want, len(events), toldOf)
		}
		if last := stored == len(d.pages)-1; last && (tickets != d.players || stored < 10) {
			t.Errorf("%d pages have %d of %d tickets", len(d.pages), tickets, d.players)
		}
	}
}

func TestOnlyOneWriteIsInFlight(t *testing.T) {
	d := newDesk(t)
	d.register("1", 0)
	first := d.writer.Next(0)
	d.register("1", 0)
	if page := d.writer.Next(time.Minute); page != nil {
		t.Fatal("a second page was handed out before the first was stored")
	}
	d.writer.Stored()
	if second := d.writer.Next(time.Minute); second.Sequence != first.Sequence+1 || len(second.Replies) != 1 {
		t.Errorf("the second page is number %d, with %d replies", second.Sequence, len(second.Replies))
	}
}

func TestAPoolsHistorySurvivesItsLeader(t *testing.T) {
	d := newDesk(t)
	now := time.Duration(0)
	for ; now <= 3*time.Minute; now += 5 * time.Second {
		d.register("1", now)
		d.store(now)
	}
	r := NewReader()
	for _, page := range d.pages {
		if err := r.Read(page.Sequence, page.Data); err != nil {
			t.Fatal(err)
		}
	}
	estimate := func(leader *registry.Registry) float64 {
		member := model.Member{ID: "newcomer", Pings: datacenter.Pings{200}}
		leader.Effects()
		if err := leader.Register(model.Request{Queue: d.config.Queues[0], Version: "1", Members: []model.Member{member}}, "", nil, now); err != nil {
			t.Fatal(err)
		}
		return *leader.Effects().Replies[0].Ticket.EstimatedWait
	}
	blank := registry.New(d.config, "main", ledger.New(), "c", now)
	old, successor, ignorant := estimate(d.registry), estimate(registry.New(d.config, "main", r.Ledger(), "b", now)), estimate(blank)
	if math.Abs(successor-old) > old/4 || math.Abs(ignorant-old) < old/4 {
		t.Errorf("the estimate was %v s, and is %v s with the history and %v s without", old, successor, ignorant)
	}
}

func TestAHistoryStillFitsInAPageAfterDatacentersAreAdded(t *testing.T) {
	d := newDesk(t)
	d.writer.slack = 1 << 10
	now := time.Duration(0)
	for ; now < 3*time.Minute; now += 50 * time.Millisecond {
		d.register("1", now)
		d.store(now)
	}
	var text strings.Builder
	text.WriteString("queue = [{name = \"casual\"}]\n[[datacenter]]\nname = \"west\"\n")
	for i := range 999 {
		fmt.Fprintf(&text, "[[datacenter]]\nname = \"d%d\"\n", i)
	}
	wide, err := config.Parse("caucus.toml", []byte(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	d.registry.Reconfigure(wide, now)
	for record := range d.writer.ledger.Checkpoint() {
		if size := len(pageOf(header{}, record)); size > 2*pageSize {
			t.Errorf("a %T takes %d bytes", record, size)
		}
	}
}
