package gaps

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/access"
)

// A [Question] goes to one of these, followed by STREAM.CONSUMER.
const (
	Subject      = "caucus.place."
	GatedSubject = "$JS.PLACE." // after the asker's gate, which lets it ask about the consumers that it may use
)

const (
	answerWithin = time.Second
	// restAfterSilence keeps a registry that is away from holding up every batch.
	restAfterSilence = 5 * time.Second
)

// A Question is what a reader has done since its last [Answer].
type Question struct {
	Stream time.Time `json:"stream,omitzero"` // from that answer
	Told   *uint64   `json:"told,omitempty"`  // the end of that answer's gap, which it has passed on
	Run    Run       `json:"run,omitzero"`
	Next   uint64    `json:"next,omitempty"` // the first message of the batch in its hands
}

// A Run is deliveries that one reader has handled, with none between them going to anyone else.
type Run struct {
	First uint64    `json:"first"` // by the consumer's count
	Last  uint64    `json:"last"`
	Seq   uint64    `json:"seq"`  // the latest of their messages
	Time  time.Time `json:"time"` // when that was stored
}

// An Answer is the reply to a [Question].
type Answer struct {
	Stream  time.Time `json:"stream,omitzero"` // when it was created
	Gap     *Gap      `json:"gap,omitempty"`
	Refused string    `json:"refused,omitempty"`
}

// A Reader learns of the gaps of one consumer. A stream can drop its next message whenever it has no pull
// waiting, so call [Reader.Check] each time that it has had none, and [Reader.Handled] for each message.
// Only that may be called from another goroutine.
type Reader struct {
	conn    *nats.Conn
	subject string
	asked   bool

	mu      sync.Mutex
	next    Question
	checked bool // the registry answered the last check
	restsTo time.Time
}

// NewReader returns one that has asked nothing yet.
func NewReader(conn *nats.Conn, stream, consumer string) *Reader {
	prefix := Subject
	if id, secured := access.Of(conn); secured {
		prefix = id.Gate() + "." + GatedSubject
	}
	return &Reader{conn: conn, subject: prefix + stream + "." + consumer}
}

// Handled notes a message that the reader has dealt with.
func (r *Reader) Handled(msg jetstream.Msg) {
	m, err := msg.Metadata()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || !r.checked { // it cannot vouch for what came before this one
		return
	}
	run := &r.next.Run
	if run.Last == 0 || m.Sequence.Consumer != run.Last+1 {
		*run = Run{First: m.Sequence.Consumer}
	}
	if run.Last = m.Sequence.Consumer; m.Sequence.Stream > run.Seq {
		run.Seq, run.Time = m.Sequence.Stream, m.Timestamp.UTC()
	}
}

// Check calls tell if messages were lost before first, which begins a batch and is nil if none has come. It returns
// only tell's error. If the registry does not answer, the reader can go on: a gap is kept until it has been told.
func (r *Reader) Check(ctx context.Context, first jetstream.Msg, tell func(Gap) error) error {
	gap := r.ask(ctx, first)
	if gap == nil {
		return nil
	}
	err := tell(*gap)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.next.Told = &gap.Through
	}
	r.checked = err == nil
	return err
}

// Leave tells the registry how far the reader got, even if ctx has ended.
func (r *Reader) Leave(ctx context.Context) {
	if r.asked {
		r.ask(context.WithoutCancel(ctx), nil)
	}
}

func (r *Reader) ask(ctx context.Context, first jetstream.Msg) *Gap {
	r.mu.Lock()
	q, resting := r.next, time.Now().Before(r.restsTo)
	r.mu.Unlock()
	if resting {
		return nil
	}
	if first != nil {
		if m, err := first.Metadata(); err == nil {
			q.Next = m.Sequence.Stream
		}
	}
	a := r.request(ctx, q)
	// The first answer matters most, and the registry may be as new as its reader.
	for range 2 {
		if a.Stream.IsZero() && !r.asked && retry.Sleep(ctx, answerWithin/5) {
			a = r.request(ctx, q)
		}
	}
	r.asked = true

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checked = !a.Stream.IsZero(); !r.checked {
		if ctx.Err() == nil {
			r.restsTo = time.Now().Add(restAfterSilence)
		}
		return nil
	}
	if r.next.Told = nil; !a.Stream.Equal(q.Stream) {
		r.next = Question{Stream: a.Stream}
	}
	return a.Gap
}

// request returns no Stream if it fails.
func (r *Reader) request(ctx context.Context, q Question) (a Answer) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	data, _ := json.Marshal(q) // it has only numbers and times
	if reply, err := r.conn.RequestWithContext(ctx, r.subject, data); err != nil || json.Unmarshal(reply.Data, &a) != nil {
		return Answer{}
	}
	return a
}
