//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

// callers are the load over HTTP: pairs who can meet only each other, hang up on their gateway, and ask again.
type callers struct {
	t       *testing.T
	url     string
	http    *http.Client
	over    atomic.Bool
	calling sync.WaitGroup

	pairs, drops, excused atomic.Int64
	mu                    sync.Mutex
	told                  map[string]string   // matches, by version, which is a pair's own
	allotted              map[string][]string // likewise
}

func startCallers(c *cluster) *callers {
	address := freeAddress()
	c.running["gateway"] = start(c.t, c.dir, "gateway", "--api", address, "--nats", c.urls)
	registrytest.Eventually(c.t, "the gateway is ready", func() bool { return isReady(address) })
	h := &callers{t: c.t, url: "http://" + address + "/v1/", http: &http.Client{Transport: new(http.Transport)}, told: map[string]string{}, allotted: map[string][]string{}}
	fleet := registrytest.Client(c.t, c.urls)
	go func() { _ = fleet.Allocations(c.t.Context(), "west", "callers", h.noteAllocation) }() // it ends with the test

	c.t.Cleanup(h.calling.Wait)
	for _, shard := range chaosShards {
		for _, play := range slices.Repeat([]func(queue, pair string) string{h.playNamed, h.playUnnamed}, 3) {
			h.calling.Go(func() {
				for !h.over.Load() && c.t.Context().Err() == nil {
					pair := fmt.Sprint("pair-", h.pairs.Add(1))
					if match := play(shard+"-duel", pair); match != "" {
						h.mu.Lock()
						h.told[pair] = match
						h.mu.Unlock()
					}
				}
			})
		}
	}
	return h
}

func (h *callers) noteAllocation(a api.Allocation) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if strings.HasSuffix(a.Queue, "-duel") && !slices.Contains(h.allotted[a.Version], a.ID) {
		h.allotted[a.Version] = append(h.allotted[a.Version], a.ID)
	}
	return nil
}

// post returns a ticket without an id if it hung up, was refused or had no answer.
func (h *callers) post(path string, body []byte, hangUpAfter time.Duration) (ticket api.Ticket) {
	ctx, cancel := context.WithTimeout(h.t.Context(), hangUpAfter)
	defer cancel()
	reply, err := h.http.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, h.url+path, bytes.NewReader(body))))
	if err != nil {
		h.drops.Add(1)
		return ticket
	}
	defer reply.Body.Close()
	if json.NewDecoder(reply.Body).Decode(&ticket) != nil || ticket.ID == "" {
		time.Sleep(100 * time.Millisecond)
		return api.Ticket{}
	}
	return ticket
}

// ask repeats a request until it is answered, and says whether the first was.
func (h *callers) ask(path string, body []byte) (ticket api.Ticket, atOnce bool) {
	for atOnce = true; h.t.Context().Err() == nil; atOnce = false {
		if ticket = h.post(path, body, time.Minute); ticket.ID != "" {
			break
		}
	}
	return ticket, atOnce
}

func duellist(pair, side, ticket string, wait float64) []byte {
	return must(json.Marshal(api.Registration{Player: pair + side, Ticket: ticket, Version: pair, Pings: map[string]float64{"west": 20}, Wait: wait}))
}

func (h *callers) fail(format string, args ...any) {
	if h.over.Store(true); h.t.Context().Err() == nil {
		h.t.Errorf(format, args...)
	}
}

// playNamed has both players hang up at any moment, even as their match is told.
func (h *callers) playNamed(queue, pair string) (match string) {
	var tickets [2]api.Ticket
	var searching sync.WaitGroup
	for i, side := range []string{"a", "b"} {
		searching.Go(func() {
			time.Sleep(rand.N(400 * time.Millisecond))
			for patience := time.Millisecond; tickets[i].Match == nil && h.t.Context().Err() == nil; patience = min(4*patience, time.Second) {
				tickets[i] = h.post("register/"+queue, duellist(pair, side, pair+side, 1), rand.N(patience))
			}
		})
	}
	searching.Wait()
	return h.agree(queue, pair, tickets[0], tickets[1])
}

// playUnnamed has the first player hang up while they wait, and hold no request when their rival comes.
// A gateway may have to send any of their requests twice.
func (h *callers) playUnnamed(queue, pair string) (match string) {
	path := "register/" + queue
	h.post(path, duellist(pair, "a", "", 0.2), rand.N(200*time.Millisecond))
	queued, _ := h.ask(path, duellist(pair, "a", "", 0.3)) // which outlasts the hold that was dropped
	second, secondAtOnce := h.ask(path, duellist(pair, "b", "", 30))
	first, firstAtOnce := h.ask(path, duellist(pair, "a", "", 5))
	if !firstAtOnce || !secondAtOnce {
		// A request that a gateway gave up on may have had its reply lost, which only a name makes good.
		h.excused.Add(1)
		for _, side := range []string{"a", "b"} {
			h.ask("cancel/"+queue, must(json.Marshal(api.Cancellation{Player: pair + side})))
		}
		return ""
	}
	if first.ID != queued.ID {
		h.fail("%s was queued as %+v, and then told of %+v", pair, queued, first)
	}
	return h.agree(queue, pair, first, second)
}

// agree checks that a pair were told of one match, and that neither has been left with another ticket.
func (h *callers) agree(queue, pair string, first, second api.Ticket) (match string) {
	if first.Match == nil || second.Match == nil || first.Match.ID != second.Match.ID {
		h.fail("%s were told of %+v and %+v", pair, first, second)
		return ""
	}
	for side, told := range map[string]api.Ticket{"a": first, "b": second} {
		if last, _ := h.ask("cancel/"+queue, must(json.Marshal(api.Cancellation{Player: pair + side}))); last.ID != told.ID {
			h.fail("%s%s played on ticket %s, and also had %+v", pair, side, told.ID, last)
		}
	}
	return first.Match.ID
}

// finishAndAudit checks that the fleets heard of each pair's match, and of no other.
func (h *callers) finishAndAudit() {
	h.over.Store(true)
	h.calling.Wait()
	registrytest.Eventually(h.t, "the stream has every caller's match", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		for pair, match := range h.told {
			if !slices.Contains(h.allotted[pair], match) {
				return false
			}
		}
		return true
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	for pair := range h.told {
		if len(h.allotted[pair]) > 1 {
			h.t.Errorf("%s are in the matches %v", pair, h.allotted[pair])
		}
	}
	if len(h.told) < int(h.pairs.Load())/2 || h.drops.Load() == 0 {
		h.t.Error("most pairs went unaudited, or no caller hung up")
	}
	h.t.Logf("audited %d pairs over HTTP, who hung up %d times; %d more named no ticket and were refused or unanswered", len(h.told), h.drops.Load(), h.excused.Load())
}
