package registry_test

import (
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

// A rig runs a registry in virtual time. All that it decides passes through real
// journal pages, kept in memory, from which a standby can take over.
type rig struct {
	*registry.Registry
	t      testing.TB
	config *model.Config
	now    time.Duration
	hear   func(*journal.Page) // for players, fleets and servers to act on what was stored

	streamDown bool // no allocation can be stored

	ledger     *ledger.Ledger
	writer     *journal.Writer
	checkpoint []ledger.Record // from which the pages go on
	pages      [][]byte
	terms      int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) start(t testing.TB, toml string, now time.Duration, hear func(*journal.Page)) {
	t.Helper()
	parsed, err := config.Parse("test.toml", []byte(toml))
	if err != nil {
		t.Fatal(err)
	}
	*r = rig{t: t, config: parsed, now: now, hear: hear}
	t.Cleanup(func() { r.writer.Close() })
	r.failOver()
}

// failOver kills the leader, and has a standby take over from the journal.
func (r *rig) failOver() {
	reader := journal.NewReader()
	reader.Ledger().Apply(0, r.checkpoint)
	for i, page := range r.pages {
		if err := reader.Read(uint64(i+1), page); err != nil {
			r.t.Fatal(err)
		}
	}
	if r.writer != nil {
		r.writer.Close()
	}
	term := string(rune('A' + r.terms))
	r.terms++
	r.pages = append(r.pages, must(reader.Claim(journal.Signature{Leader: term})).Data)
	r.Registry = registry.New(r.config, "main", reader.Ledger(), term, r.now)
	r.ledger, r.writer = reader.Ledger(), reader.Writer(journal.Signature{Leader: term}, r.Registry)
	r.store()
}

// failOverFromCheckpoint does the same with nothing to read but a checkpoint.
func (r *rig) failOverFromCheckpoint() {
	var packed, unpacked codec.Codec
	for record := range r.ledger.PackedCheckpoint() {
		ledger.Write(&packed, record)
	}
	r.checkpoint, r.pages = slices.Collect(r.Checkpoint()), nil
	for _, record := range r.checkpoint {
		ledger.Write(&unpacked, record)
	}
	if !slices.Equal(packed.Data, unpacked.Data) {
		r.t.Fatal("a packed checkpoint is not written as the other is")
	}
	r.failOver()
}

func (r *rig) Checkpoint() iter.Seq[ledger.Record] { return r.ledger.Checkpoint() }

// store writes every page that is due.
func (r *rig) store() {
	for page := r.writer.Next(r.now); page != nil; page = r.writer.Next(r.now) {
		r.pages = append(r.pages, page.Data)
		r.writer.Stored()
		r.hear(page)
		for _, a := range page.Allocations {
			if !r.streamDown {
				r.Delivered(a.ID)
			}
		}
	}
}

// advance lets time pass, and has the registry do each thing as it falls due.
func (r *rig) advance(d time.Duration) {
	for until := r.now + d; ; r.Advance(r.now) {
		r.store()
		// The registry's own clock runs a nanosecond ahead for each ticket that arrives at once.
		if r.now >= until && r.Wake() > until+time.Microsecond {
			return
		}
		r.now = max(r.now, min(r.Wake(), r.now+journal.Heartbeat, max(until, r.now+1)))
	}
}

// submit registers a request as a client would send it.
func (r *rig) submit(queue, inbox string, body []byte) *api.Error {
	q, err := r.config.Queue(queue)
	if err != nil {
		return err
	}
	request, err := wire.Registration(r.config, q, body)
	if err != nil {
		return err
	}
	defer r.store()
	return r.Register(request, inbox, nil, r.now)
}
