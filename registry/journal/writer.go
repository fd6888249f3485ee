package journal

import (
	"iter"
	"sync"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

const (
	// Heartbeat is the longest that a leader goes without writing.
	Heartbeat = 200 * time.Millisecond

	// pageSize closes a page. With the largest record it stays under NATS's 1 MiB.
	pageSize = 256 << 10
	// checkpointSlice is the least that a checkpoint adds to each write.
	checkpointSlice = 32 << 10
	// A journal may grow to a multiple of what is live in it, and some slack.
	growth = 3
	slack  = 1 << 20
)

// A Page is one write, and everything that may be sent once it is stored.
type Page struct {
	Sequence uint64
	Data     []byte
	Marks    Marks
	// Obsoletes, if not zero, is the first page that is needed once this one is stored.
	Obsoletes uint64

	Replies     []registry.Reply
	Allocations []*api.Allocation
	Signals     []api.Scale
	Orders      []model.Order
	HostOrders  []model.HostOrder
	Records     []ledger.Record // that it completes, but none of a checkpoint's
	Messages    []Message
}

// spareLists has empty pages, with room. Under load one is much like the last, and growing each from nothing is dear.
var spareLists = sync.Pool{New: func() any { return new(Page) }}

// Sent takes back a page's Replies and Records, which nothing may read again. Any goroutine may call it.
func (p *Page) Sent() {
	clear(p.Replies)
	clear(p.Records)
	spareLists.Put(&Page{Replies: p.Replies[:0], Records: p.Records[:0]})
	p.Replies, p.Records = nil, nil
}

// Outcomes yields the records that end tickets.
func (p *Page) Outcomes() iter.Seq[*ledger.Ended] {
	return func(yield func(*ledger.Ended) bool) {
		for _, record := range p.Records {
			if e, ok := record.(*ledger.Ended); ok && !yield(e) {
				return
			}
		}
	}
}

// A Message is any other reply that must wait for its page.
type Message struct {
	Subject string
	Data    []byte
}

// A Writer packs a leader's effects into pages, and hands them out one at a
// time: the condition on a write fences only if no other is in flight.
type Writer struct {
	signature Signature
	registry  *registry.Registry
	ledger    *ledger.Ledger // the registry's

	next      uint64  // the sequence of the next page to be opened
	pages     []*Page // not yet handed out; the last is open
	inFlight  bool
	codec     codec.Codec // kept, since one for each record would be allocated
	lastWrite time.Duration
	spare     [][]byte // for pages' Data

	bytes         int // in the stream since the last complete checkpoint began
	last          checkpoint
	checkpoint    *checkpoint // in progress
	slack, growth int
	closed        bool
	wanted        bool // a checkpoint is, whatever the journal's size
	room          int  // the bytes that the stream can hold; zero if it has no bound
}

type checkpoint struct {
	pull     func() (ledger.Record, bool)
	stop     func()
	sequence uint64
	offset   int // the writer's bytes when it began
	bytes    int // of its own records
	tickets  int // the registry's size when it began
}

// Collect takes the registry's effects.
func (w *Writer) Collect() {
	effects := w.registry.Effects()
	if len(effects.Records) > 0 {
		w.writeTogether(effects.Records)
		w.open().Records = append(w.open().Records, effects.Records...)
	}
	if len(effects.Replies)+len(effects.Allocations)+len(effects.Signals)+len(effects.Orders)+len(effects.HostOrders) > 0 {
		page := w.open()
		page.Replies = append(page.Replies, effects.Replies...)
		page.Allocations = append(page.Allocations, effects.Allocations...)
		page.Signals = append(page.Signals, effects.Signals...)
		page.Orders = append(page.Orders, effects.Orders...)
		page.HostOrders = append(page.HostOrders, effects.HostOrders...)
	}
}

// Send holds a message back until all that the registry has done so far is stored.
func (w *Writer) Send(subject string, data []byte) {
	w.Collect()
	w.open().Messages = append(w.open().Messages, Message{subject, data})
}

// Mark marks the page that ends all that the registry has done so far.
func (w *Writer) Mark(marks Marks) {
	w.Collect()
	if marks&Resigning != 0 {
		w.Close()
	}
	w.open().Marks |= marks
}

// Sign changes the [Signature] of the pages that have yet to be handed out.
func (w *Writer) Sign(signature Signature) { w.signature = signature }

// Within says how many bytes the stream can hold, if not zero.
func (w *Writer) Within(room int) { w.room = room }

// Crowded reports whether more tickets could leave the stream no room for a checkpoint, without which it cannot be trimmed.
func (w *Writer) Crowded() bool {
	return w.room > 0 && (w.liveBytes() > w.room/8 || w.bytes > w.room/2)
}

// Compact has a checkpoint begin as soon as it can. Once that is trimmed to, the journal begins no earlier than the
// sequence that it returns, and has none of the records that the registry has made so far.
func (w *Writer) Compact() (first uint64) {
	w.Collect()
	w.wanted = true
	return w.next
}

// Backlog returns the number of pages that wait for their turn.
func (w *Writer) Backlog() int { return len(w.pages) }

// Next returns the page to store now, or nil. Call [Writer.Stored] once it is.
func (w *Writer) Next(now time.Duration) *Page {
	w.Collect()
	if w.inFlight {
		return nil
	}
	w.compact()
	if len(w.pages) == 0 && now < w.lastWrite+Heartbeat {
		return nil
	}
	w.open()
	page := w.pages[0]
	w.pages[0], w.pages = nil, w.pages[1:]
	page.Data = seal(page.Data, header{int64(page.Sequence), w.signature, now, page.Marks})
	w.inFlight, w.lastWrite = true, now
	return page
}

// Stored says that the page from Next is in the stream.
func (w *Writer) Stored() { w.inFlight = false }

// Recycle takes back the Data of a stored page, which nothing may read again.
func (w *Writer) Recycle(page *Page) { w.spare, page.Data = append(w.spare, page.Data[:0]), nil }

// Close abandons any checkpoint in progress, and starts no other.
func (w *Writer) Close() {
	if w.checkpoint != nil {
		w.checkpoint.stop()
	}
	w.checkpoint, w.closed = nil, true
}

// open returns the page that takes the next record.
func (w *Writer) open() *Page {
	if len(w.pages) == 0 {
		w.turn()
	}
	return w.pages[len(w.pages)-1]
}

func (w *Writer) turn() {
	const overhead = 150 // the header, and what JetStream stores beside a message
	page := spareLists.Get().(*Page)
	if last := len(w.spare) - 1; last >= 0 {
		page.Data, w.spare = w.spare[last], w.spare[:last]
	}
	page.Sequence, page.Data = w.next, append(page.Data, Format)
	w.pages = append(w.pages, page)
	w.next++
	w.bytes += overhead + len(w.signature.Leader) + len(w.signature.Note)
}

func (p *Page) isFull() bool { return len(p.Data) >= pageSize }

// writeTogether sees that a leader which dies between pages leaves all of the records or none. Those that need
// more than one page have the earlier ones to themselves, since a reader may have to pass over those.
func (w *Writer) writeTogether(records []ledger.Record) {
	var shared *Page
	var from int
	if len(w.pages) > 0 {
		shared, from = w.open(), len(w.open().Data)
	}
	for _, record := range records {
		if w.open() == shared && shared.isFull() {
			w.turn()
			w.open().Data, shared.Data = append(w.open().Data, shared.Data[from:]...), shared.Data[:from]
		}
		if page := w.open(); page.isFull() {
			w.turn()
			page.Marks |= breaksOff
			w.open().Marks |= carriesOn
		}
		w.write(record)
	}
}

// write returns the record's size.
func (w *Writer) write(record ledger.Record) int {
	if w.open().isFull() {
		w.turn()
	}
	page := w.open()
	w.codec.Data = page.Data
	ledger.Write(&w.codec, record)
	size := len(w.codec.Data) - len(page.Data)
	page.Data = w.codec.Data
	w.bytes += size
	return size
}

// compact moves a checkpoint along, a slice to a write, so that it never holds
// up the leader. It starts one when most of the journal is no longer live.
func (w *Writer) compact() {
	if w.checkpoint == nil {
		if w.closed || !w.wanted && w.bytes < w.checkpointAt() {
			return
		}
		w.wanted = false
		w.checkpoint = &checkpoint{sequence: w.next, offset: w.bytes, tickets: w.registry.Size()}
		w.checkpoint.pull, w.checkpoint.stop = iter.Pull(w.ledger.PackedCheckpoint())
		w.turn()
		w.open().Marks |= begins
	}

	// Keeping pace with the traffic lets it finish under any load.
	c := w.checkpoint
	for goal := c.bytes + min(w.slack, max(checkpointSlice, len(w.open().Data))); c.bytes <= goal; {
		record, more := c.pull()
		if !more {
			w.open().Marks |= completes
			w.open().Obsoletes = c.sequence
			w.bytes, w.last, w.checkpoint = w.bytes-c.offset, *c, nil
			return
		}
		c.bytes += w.write(record)
	}
}

// checkpointAt returns the size of journal at which a checkpoint is due.
func (w *Writer) checkpointAt() int {
	at := w.slack + w.growth*w.liveBytes()
	if w.room > 0 {
		return min(at, w.room/3)
	}
	return at
}

// liveBytes guesses the size of a checkpoint from the last one.
func (w *Writer) liveBytes() int {
	const usualTicket = 128 // bytes
	tickets := w.registry.Size()
	if tickets < w.last.tickets {
		return int(float64(w.last.bytes) * float64(tickets) / float64(w.last.tickets))
	}
	return w.last.bytes + usualTicket*(tickets-w.last.tickets)
}
