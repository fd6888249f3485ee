package game

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"sync"
	"time"
)

// A Player is a client of [Host].
type Player struct {
	ID string

	mu     sync.Mutex
	server string
	conn   net.Conn
	at     *position
}

// Server returns the id of the server that the player is on, or "".
func (p *Player) Server() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.server
}

// Move tells the server, now or on arrival, where the player is.
func (p *Player) Move(x, y float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at = &position{x, y}
	p.report()
}

func (p *Player) report() {
	if p.conn != nil && p.at != nil {
		_ = json.NewEncoder(p.conn).Encode(p.at) // Play notices a broken connection
	}
}

// Play joins a server and follows its transfers, until ctx ends or the player
// has no server. It returns which.
func (p *Player) Play(ctx context.Context, address, token string) error {
	events, err := p.enter(ctx, address, token)
	defer p.use("", nil)
	defer context.AfterFunc(ctx, func() { p.use("", nil) })()
	for err == nil {
		var e event
		switch err = events.Decode(&e); {
		case ctx.Err() != nil:
			return ctx.Err()
		case e.Event == "dismissed":
			return fmt.Errorf("dismissed: %s", e.Reason)
		case e.Event == "transfer":
			// The old connection is kept until the new one is made: it may not be.
			if next, err := p.enter(ctx, e.Address, e.Token); err == nil {
				events = next
			}
		}
	}
	return err
}

func (p *Player) enter(ctx context.Context, address, token string) (*json.Decoder, error) {
	conn, err := (&net.Dialer{Timeout: slowest}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * slowest))
	_ = json.NewEncoder(conn).Encode(hello{p.ID, token})
	var first event
	events := json.NewDecoder(conn)
	if err = events.Decode(&first); err == nil && first.Event != "welcome" {
		err = fmt.Errorf("%s: %s", first.Event, first.Reason)
	}
	keep()
	if err != nil {
		conn.Close()
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	p.use(first.Match, conn)
	return events, ctx.Err()
}

// use hangs up on the player's server, in favour of another or none.
func (p *Player) use(server string, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		p.conn.Close()
	}
	p.server, p.conn = server, conn
	p.report()
}
