//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// An eventAudit is what the event stream says of the crowd's tickets. The crowd's lock guards it.
// A long run has many millions of events, so it keeps little of each.
type eventAudit struct {
	digests       map[string]uint32 // by id
	queued, ended map[string]*step  // by ticket
	endings       map[string]*step  // by match
}

// A step is what the audit needs of an event.
type step struct {
	id, match, datacenter string
	kind                  api.EventType
	how                   api.How
	at                    time.Time
	waited                time.Duration
}

func stepOf(e api.Event) *step {
	return &step{e.ID, e.Match, e.Datacenter, e.Type, e.How, e.Time, time.Duration(*cmp.Or(e.Waited, new(0.0)) * float64(time.Second))}
}

func (c *crowd) followEvents() {
	c.events = eventAudit{digests: map[string]uint32{}, queued: map[string]*step{}, ended: map[string]*step{}, endings: map[string]*step{}}
	go func() { _ = c.client.Events(c.t.Context(), client.EventQuery{Subscriber: "audit"}, c.noteEvent) }() // it ends with the test
}

func (c *crowd) noteEvent(e api.Event) error {
	digest := crc32.ChecksumIEEE(must(json.Marshal(e)))
	c.mu.Lock()
	defer c.mu.Unlock()
	if first, repeat := c.events.digests[e.ID]; repeat {
		if first != digest {
			c.t.Errorf("another event had the id of %+v", e)
		}
		return nil
	}
	c.events.digests[e.ID] = digest
	steps, of := c.events.ended, e.Ticket
	switch {
	case e.Type == api.EventLost:
		c.t.Errorf("events were lost: %+v", e)
		return nil
	case e.Type == api.EventEnded:
		steps, of = c.events.endings, e.Match
	case e.Type == api.EventRequeued || e.Ticket == "" || e.Version != "1": // a sentinel has a version of its own
		return nil
	case e.Type == api.EventQueued:
		steps = c.events.queued
	}
	if first := steps[of]; first != nil {
		c.t.Errorf("%s has both %+v and %+v", of, first, e)
	}
	steps[of] = stepOf(e)
	return nil
}

func (a *eventAudit) isWhole(ticket string) bool {
	return a.queued[ticket] != nil && a.ended[ticket] != nil
}

// awaitEvents goes on from the first ticket that lacked one, since it holds up the reader while it looks.
func (c *crowd) awaitEvents() {
	missing := slices.Collect(maps.Keys(c.tickets)) // the players have stopped
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		missing = slices.DeleteFunc(missing, c.events.isWhole)
		for _, ticket := range missing[:min(len(missing), 10)] {
			c.t.Logf("of %d tickets that lack an event, %s has %+v and %+v; its player saw %+v", len(missing), ticket, c.events.queued[ticket], c.events.ended[ticket], c.tickets[ticket])
		}
	}()
	registrytest.Eventually(c.t, "the stream has every ticket's beginning and end", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		for len(missing) > 0 && c.events.isWhole(missing[0]) {
			missing = missing[1:]
		}
		return len(missing) == 0
	})
}

// auditEvents checks that each ticket began and ended once in the stream, and as its player saw it.
func (c *crowd) auditEvents() {
	c.awaitEvents()
	c.mu.Lock()
	defer c.mu.Unlock()
	audited := 0
	for ticket, h := range c.tickets {
		audited++
		e := c.events.ended[ticket]
		if e.match != h.match || h.match != "" && (e.datacenter != c.told[h.match].Datacenter || (e.waited-h.waited).Abs() > time.Millisecond) {
			c.t.Errorf("player %s saw %+v, but the stream has %+v", ticket, h, e)
		}
	}
	c.t.Logf("audited the events of %d tickets, among %d events", audited, len(c.events.digests))
}

// auditEndings checks that each match that the fleet has hosted since a time has ended, and that some crashed.
func (c *crowd) auditEndings(since time.Time) {
	matches := map[string]bool{}
	c.mu.Lock()
	for _, e := range c.events.ended {
		if e.kind == api.EventMatched && e.datacenter == "managed" && e.at.After(since) {
			matches[e.match] = true
		}
	}
	c.mu.Unlock()
	var hows map[api.How]int
	registrytest.Eventually(c.t, "every managed match has ended", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		hows = map[api.How]int{}
		for match := range matches {
			hows[cmp.Or(c.events.endings[match], new(step)).how]++
		}
		return hows[""] == 0
	})
	finished, crashed := hows[api.Finished], hows[api.Crashed]
	if others := hows[api.Abandoned] + hows[api.Overran] + hows[api.Terminated]; others > 0 || crashed == 0 && finished > 60 {
		c.t.Errorf("the managed matches should have finished, and a few crashed, but they ended as %v", hows)
	}
	c.t.Logf("audited the endings of managed matches: %v", hows)
}
