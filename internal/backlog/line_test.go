package backlog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
)

func newLine(t *testing.T) *line {
	l := &line{wake: make(chan struct{}, 1), senders: map[string]*sender{}}
	t.Cleanup(func() {
		if l.clear(); held.Load() != 0 {
			t.Errorf("%d bytes are still held", held.Load())
		}
	})
	return l
}

var payload = make([]byte, 128<<10)

func message(subject string, size int) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: payload[:size]}
}

func TestAnyNumberOfFloodersLeaveRoomForANewcomer(t *testing.T) {
	for _, flooders := range []int{1, 2, 100, 10_000} {
		t.Run(fmt.Sprint(flooders), func(t *testing.T) {
			l := newLine(t)
			for i := range 20_000 {
				l.add(message("", len(payload)), fmt.Sprint(i%flooders), false)
			}
			if most := Limit * int64(flooders) / int64(flooders+1); held.Load() > most || held.Load() < most*9/10 {
				t.Errorf("they hold %d bytes, and should have about %d", held.Load(), most)
			}
			if !l.add(message("", 1000), "newcomer", false) {
				t.Error("the newcomer was refused")
			}
		})
	}
}

func TestAFloodersCancelStillGetsIn(t *testing.T) {
	l := newLine(t)
	for l.add(message("", 500), "flooder", false) {
	}
	if !l.add(message("", 500), "flooder", true) {
		t.Error("the urgent request was refused")
	}
}

func TestANewcomerWaitsBehindOnlyAWindowOfAFlood(t *testing.T) {
	l := newLine(t)
	l.room = func() int { return 100 }
	for l.add(message("flood", 500), "flooder", false) {
	}
	l.add(message("honest", 500), "newcomer", false)
	for place, ahead := 1, 0; ahead < senderWindow+1000; place++ {
		r, _ := l.TryNext()
		if r.Excess != (r.Subject == "flood" && place > 100) {
			t.Fatalf("%s in place %d is excess: %v", r.Subject, place, r.Excess)
		}
		if r.Done(); r.Subject == "honest" {
			return
		}
		ahead += r.Bytes
	}
	t.Error("the newcomer was not reached")
}

func TestRequestsKeepTheirOrder(t *testing.T) {
	// Small requests stay within every sender's window, so even different senders' keep their order.
	for largest, together := range map[int]bool{1: true, len(payload): false} {
		t.Run(fmt.Sprint(largest), func(t *testing.T) {
			l, rng := newLine(t), rand.New(rand.NewPCG(1, 1))
			var out []Request
			added, served, last := 0, 0, map[string]string{}
			for step := 0; step < 2000 || served < added; step++ {
				if step < 2000 && l.add(message(fmt.Sprintf("%05d", step), rng.IntN(largest)), fmt.Sprint(rng.IntN(3)), false) {
					added++
				}
				if rng.IntN(2) == 0 {
					continue
				}
				r, ok := l.TryNext()
				if !ok {
					for _, r := range out {
						r.Done()
					}
					out = nil
					continue
				}
				key := r.sender.name
				if together {
					key = ""
				}
				if r.Subject < last[key] || l.out > workWindow+r.Bytes {
					t.Fatalf("%s came after %s, with %d bytes out", r.Subject, last[key], l.out)
				}
				last[key], out, served = r.Subject, append(out, r), served+1
			}
		})
	}
}

func TestLanesServeSendersAtOnceAndEachInOrder(t *testing.T) {
	const senders, each, lanes = 64, 10, 4
	q := Open(nil, Options{Sender: func(msg *nats.Msg) string { return msg.Subject }})
	defer q.Close()
	for i := range senders * each {
		q.admit(message(fmt.Sprint(i%senders), i/senders))
	}
	ctx, stop := context.WithCancel(t.Context())
	var mu sync.Mutex
	next, served, overlapped := map[string]int{}, 0, make(chan struct{})
	q.ServeInLanes(ctx, lanes, func(r Request) {
		defer r.Done()
		mu.Lock()
		if len(r.Data) != next[r.Subject] {
			t.Errorf("sender %s: request %d came in place of %d", r.Subject, len(r.Data), next[r.Subject])
		}
		next[r.Subject]++
		served++
		place := served
		mu.Unlock()
		switch place {
		case 1:
			<-overlapped // for ever, if one goroutine serves them all
		case 2:
			close(overlapped)
		case senders * each:
			stop()
		}
	})
}

func TestALineThatStaysFullStillServes(t *testing.T) {
	const room, rounds = 100, 1000
	l := newLine(t)
	l.room = func() int { return room }
	for range room + 10 {
		l.add(message("", 500), "backend", false)
	}
	excess := 0
	for range rounds {
		r, _ := l.TryNext()
		if r.Done(); r.Excess {
			excess++
		}
		l.add(message("", 500), "backend", false)
	}
	if excess == 0 || excess > rounds/10 {
		t.Errorf("%d of %d were excess, in a line that is a tenth too long", excess, rounds)
	}
	for l.HasExcess() {
		r, _ := l.TryNext()
		r.Done()
	}
	for r, ok := l.TryNext(); ok; r, ok = l.TryNext() {
		if r.Done(); r.Excess {
			t.Fatal("one was excess after the line said that it had none")
		}
	}
}

func TestOneThatCameToAFullLineIsTakenIfThereIsRoomByItsTurn(t *testing.T) {
	l := newLine(t)
	l.room = func() int { return 100 }
	for range 250 {
		l.add(message("", 500), "backend", false)
	}
	for place := 1; place <= 250; place++ {
		r, _ := l.TryNext()
		if r.Done(); r.Excess != (100 < place && place <= 150) {
			t.Fatalf("the one in place %d is excess: %v", place, r.Excess)
		}
	}
	if l.HasExcess() {
		t.Error("an empty line has excess")
	}
}
