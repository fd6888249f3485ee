package load

import (
	"bytes"
	"strconv"
	"sync"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

// These are the Go client's: how long a search waits for an answer, and its shortest pause.
const replyWithin, leastPause = 13 * time.Second, 50 * time.Millisecond

// An insister repeats each request until it is taken, as the Go client does.
type insister struct {
	mu      sync.Mutex
	repeats []*time.Timer // by ticket; nil once it is taken
}

// ask sends the next ticket now, and whenever it is due again.
func (in *insister) ask(ticket int, send func()) {
	in.mu.Lock()
	in.repeats = append(in.repeats, time.AfterFunc(replyWithin, func() {
		if in.repeatIn(ticket, replyWithin) {
			send()
		}
	}))
	in.mu.Unlock()
	send()
}

// repeatIn reports whether the ticket is yet to be taken.
func (in *insister) repeatIn(ticket int, wait time.Duration) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	repeat := in.repeats[ticket]
	if repeat != nil {
		repeat.Reset(wait)
	}
	return repeat != nil
}

// settles reports whether a reply is the one that counts: the first that is no reason to ask again.
func (in *insister) settles(ticket int, reply []byte) bool {
	if nobodyListened := len(reply) == 0; nobodyListened || readReply(reply) == busy {
		asked := max(retryAfter(reply), leastPause)
		in.repeatIn(ticket, asked+retry.Jitter(asked))
		return false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	repeat := in.repeats[ticket]
	if repeat != nil {
		repeat.Stop()
		in.repeats[ticket] = nil
	}
	return repeat != nil
}

// stop ends every repeat.
func (in *insister) stop() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, repeat := range in.repeats {
		if repeat != nil {
			repeat.Stop()
		}
	}
	clear(in.repeats)
}

// retryAfter returns how long a refusal asks its caller to wait.
func retryAfter(refusal []byte) time.Duration {
	_, rest, _ := bytes.Cut(refusal, []byte(`"retry_after":`))
	seconds, _ := strconv.ParseFloat(string(rest[:max(0, bytes.IndexAny(rest, ",}"))]), 64) // zero if it does not say
	return time.Duration(seconds * float64(time.Second))
}
