package game

import (
	"context"
	"encoding/json"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/registry/api"
)

type position struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// A host is a game that players come to and leave as they please.
type host struct {
	*gameserver.Server
	mu     sync.Mutex
	guests map[string]guest
}

// Host runs a game without an end, for a drop-in queue or an open world. Players
// send lines of {"x": 1, "y": 2}, and may be told of a "transfer" to another
// server or be "dismissed". It returns when ctx ends or, unless patience is
// zero, when it has been empty for that long.
func Host(ctx context.Context, listener net.Listener, conn *nats.Conn, config gameserver.Config, patience time.Duration) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	h := &host{guests: map[string]guest{}}
	config.Transfer = func(t api.Transfer) {
		h.with(t.Player, func(g guest) { g.tell(event{Event: "transfer", Match: t.Server, Address: t.Address, Token: t.Token}) })
	}
	config.Dismiss = func(d api.Dismissal) {
		reason := "you are on another server"
		if d.Stranded {
			reason = "your seat is gone; register again"
		}
		h.with(d.Player, func(g guest) { g.part("dismissed", reason) })
	}
	h.Server = gameserver.New(conn, config)

	go greet(listener, func(g guest) { h.receive(ctx, g) })
	if patience > 0 {
		go func() { h.awaitLastGuest(ctx, patience); stop() }()
	}
	return h.Run(ctx)
}

// receive looks after a guest from hello to goodbye.
func (h *host) receive(ctx context.Context, g guest) {
	defer context.AfterFunc(ctx, func() { g.conn.Close() })()
	admission, cancel := context.WithTimeout(ctx, slowest)
	defer cancel()
	seat, err := h.Admit(admission, g.Player, g.Token)
	if err != nil {
		g.part("refused", err.Error())
		return
	}
	g.tell(event{Event: "welcome", Match: h.ID(), Team: &seat.Team, Attributes: h.Playing(), Data: h.Player(g.Player).Data})
	h.mu.Lock()
	if earlier, ok := h.guests[g.Player]; ok {
		earlier.conn.Close()
	}
	h.guests[g.Player] = g
	h.mu.Unlock()

	for g.lines.Scan() {
		var at position
		if json.Unmarshal(g.lines.Bytes(), &at) == nil {
			h.Move(g.Player, at.X, at.Y)
		}
	}

	g.conn.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guests[g.Player] == g { // and not a later connection
		delete(h.guests, g.Player)
		h.Drop(g.Player)
	}
}

func (h *host) with(player string, do func(guest)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if g, ok := h.guests[player]; ok {
		go do(g) // a slow player must not hold up the server
	}
}

// awaitLastGuest returns once the server has long been empty, and the registry
// knows to send nobody more.
func (h *host) awaitLastGuest(ctx context.Context, patience time.Duration) {
	look, busy := time.NewTicker(100*time.Millisecond), time.Now()
	defer look.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-look.C:
		}
		empty, finished := h.Empty()
		if !empty {
			busy = time.Now()
		}
		if idle := time.Since(busy); finished || idle > patience+time.Minute { // or the registry is gone
			return
		}
		h.SetClosing(time.Since(busy) > patience)
	}
}
