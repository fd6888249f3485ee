//go:build unix

package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
)

// A relay passes TCP connections on, and can cut them.
type relay struct {
	net.Listener
	mu   sync.Mutex
	open []net.Conn
}

// startRelay lets carry, unless it is nil, move the bytes of each connection.
func startRelay(t testing.TB, from, to string, carry func(near, far net.Conn)) *relay {
	listener, err := net.Listen("tcp", from)
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{Listener: listener}
	t.Cleanup(func() {
		r.Close()
		r.cut()
	})
	if carry == nil {
		carry = func(near, far net.Conn) {
			go pipe(near, far)
			pipe(far, near)
		}
	}
	go func() {
		for near, err := r.Accept(); err == nil; near, err = r.Accept() {
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			r.mu.Lock()
			r.open = append(r.open, near, far)
			r.mu.Unlock()
			go carry(near, far)
		}
	}()
	return r
}

func pipe(to io.WriteCloser, from io.Reader) {
	_, _ = io.Copy(to, from) // however it ends
	to.Close()
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		conn.Close()
	}
	r.open = nil
}

// A probe measures a shard's gaps in service, by registering every 10 ms. It
// measures its stream's own stalls too, by a write that is bound to be refused.
type probe struct {
	t                *testing.T
	service, storage silence
}

// A silence is the longest time between answers.
type silence struct {
	mu      sync.Mutex
	last    time.Time
	longest time.Duration
}

func (s *silence) answered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.longest, s.last = max(s.longest, time.Since(s.last)), time.Now()
}

func (s *silence) read() (last time.Time, longest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last, s.longest.Round(time.Millisecond)
}

var probeRegistration = []byte(`{"player":"probe","version":"probe","pings":{"west":1}}`)

func startProbe(t *testing.T, urls, shard string) *probe {
	p, conn := &probe{t: t}, registrytest.Connect(t, urls, throughRelays...)
	listen := func(s *silence, good string) string {
		inbox := conn.NewInbox()
		if _, err := conn.Subscribe(inbox, func(msg *nats.Msg) {
			if bytes.Contains(msg.Data, []byte(good)) {
				s.answered()
			}
		}); err != nil {
			t.Fatal(err)
		}
		return inbox
	}
	requests := []*nats.Msg{
		{Subject: "caucus.register." + shard, Reply: listen(&p.service, `"queued"`), Data: probeRegistration},
		{Subject: "caucus.journal." + shard, Reply: listen(&p.storage, "wrong last sequence"), Header: nats.Header{nats.ExpectedLastSeqHdr: {"999999999999"}}},
	}
	go func(ctx context.Context) {
		for every := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-every {
			for _, request := range requests {
				_ = conn.PublishMsg(request) // a failure is part of the gap
			}
		}
	}(t.Context())
	return p
}

var throughRelays = []nats.Option{nats.IgnoreDiscoveredServers(), nats.ReconnectBufSize(-1), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3)}

func (p *probe) reset() {
	p.longest()
	for _, s := range []*silence{&p.service, &p.storage} {
		s.mu.Lock()
		s.longest = 0
		s.mu.Unlock()
	}
}

// longest waits for service to resume, and returns the longest silences since the reset.
func (p *probe) longest() (gap, stall time.Duration) {
	after := time.Now().Add(100 * time.Millisecond)
	registrytest.Eventually(p.t, "service resumes", func() bool {
		var served, stored time.Time
		served, gap = p.service.read()
		stored, stall = p.storage.read()
		return served.After(after) && stored.After(after)
	})
	return gap, stall
}
