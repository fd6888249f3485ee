package backlog

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
)

const (
	// Limit is the most bytes of requests that wait in all the queues of a process.
	Limit = 80 << 20

	// senderWindow is how much of the line one sender may take, and so how much
	// of theirs anyone else waits behind.
	senderWindow = 256 << 10
	// workWindow is how much may have been handed out and not yet be done. A
	// request takes more room once it is decoded.
	workWindow = 1 << 20
)

// held is the part of Limit that is in use. It is global since memory is.
var held atomic.Int64

// A Request is a message that holds its room until it is done.
type Request struct {
	*nats.Msg
	Bytes int // what it is charged
	// Excess says that the line had no [Options.Room] when it came, nor at its turn, and that its sender had at least the
	// average share. By its turn alone, a line that stayed full would have all that it held refused.
	Excess bool
	line   *line
	sender *sender
}

// A line hands requests out in order of arrival, except that those past a
// sender's window wait aside, and join the end as the earlier ones leave.
type line struct {
	wake chan struct{} // told when next may have something new
	room func() int

	mu      sync.Mutex
	waiting fifo
	senders map[string]*sender // those with a request that is not done
	out     int                // bytes handed out and not done
	length  int                // requests that are not done
	excess  int                // of those
}

type sender struct {
	name            string
	requests, bytes int // not done
	inLine          int // bytes
	aside           fifo
}

// charge estimates the memory that a message takes.
func charge(msg *nats.Msg) int {
	const overhead, perHeaderByte = 256, 16 // headers have been parsed into a map
	plain := len(msg.Subject) + len(msg.Reply) + len(msg.Data)
	return overhead + plain + perHeaderByte*(msg.Size()-plain)
}

// add refuses a request if its sender would then hold more than is left for
// everyone else. So one sender gets at most half of the limit, and however many
// there are, they leave room for a newcomer. An urgent request may take twice that.
func (l *line) add(msg *nats.Msg, from string, urgent bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, size := l.senders[from], charge(msg)
	if s == nil {
		s = &sender{name: from}
	}
	allowed := Limit - int(held.Add(int64(size)))
	if urgent {
		allowed *= 2
	}
	if s.bytes+size > allowed {
		held.Add(-int64(size))
		return false
	}
	if s.requests == 0 {
		l.senders[from] = s
	}
	s.requests, s.bytes = s.requests+1, s.bytes+size
	l.length++
	r := Request{Msg: msg, Bytes: size, line: l, sender: s}
	if r.Excess = l.room != nil && l.length-l.excess > l.room() && s.requests*len(l.senders) >= l.length; r.Excess {
		l.excess++
	}
	if s.inLine < senderWindow {
		l.join(r)
	} else {
		s.aside.push(r)
	}
	return true
}

func (l *line) join(r Request) {
	r.sender.inLine += r.Bytes
	l.waiting.push(r)
	if l.waiting.len() == 1 {
		l.signal()
	}
}

func (l *line) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// A fifo reuses its memory, as most are empty most of the time.
type fifo struct {
	requests []Request
	first    int
}

func (f *fifo) len() int       { return len(f.requests) - f.first }
func (f *fifo) push(r Request) { f.requests = append(f.requests, r) }

func (f *fifo) pop() Request {
	r := f.requests[f.first]
	f.requests[f.first] = Request{}
	if f.first++; f.first >= f.len() {
		f.requests, f.first = slices.Delete(f.requests, 0, f.first), 0
	}
	return r
}

// TryNext returns the next request, unless there is none or too many are not yet done.
func (l *line) TryNext() (Request, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.len() == 0 || l.out >= workWindow {
		return Request{}, false
	}
	r := l.waiting.pop()
	if r.Excess && l.length <= l.room() {
		r.Excess = false
		l.excess--
	}
	s := r.sender
	l.out, s.inLine = l.out+r.Bytes, s.inLine-r.Bytes
	for s.aside.len() > 0 && s.inLine < senderWindow {
		l.join(s.aside.pop())
	}
	return r, true
}

// HasExcess reports whether any request that is not done is [Request.Excess].
func (l *line) HasExcess() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.excess > 0
}

// Done frees a request's room. It must be called once for each that was handed out.
func (r Request) Done() {
	l, s := r.line, r.sender
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.senders == nil {
		return // the line was cleared
	}
	if l.out >= workWindow {
		l.signal()
	}
	if l.out -= r.Bytes; r.Excess {
		l.excess--
	}
	l.length--
	held.Add(-int64(r.Bytes))
	if s.requests, s.bytes = s.requests-1, s.bytes-r.Bytes; s.requests == 0 {
		delete(l.senders, s.name)
	}
}

// clear frees the room of every request, handed out or not. Nothing may be added afterwards.
func (l *line) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.senders {
		held.Add(-int64(s.bytes))
	}
	l.waiting, l.senders = fifo{}, nil
}
