package main

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/caucus/caucus/fleet/join"
)

const (
	maxHello = 1 << 10 // bytes
	slowest  = 10 * time.Second
)

type hello struct {
	Player string `json:"player"`
	Token  string `json:"token"`
}

type event struct {
	Event   string   `json:"event"`
	Match   string   `json:"match,omitempty"`
	Players []string `json:"players,omitempty"`
	Reason  string   `json:"reason,omitempty"`
}

// A guest is a connection whose token was good.
type guest struct {
	player string
	conn   net.Conn
}

// tell ignores errors: the game goes on without a player who has gone.
func (g guest) tell(e event) {
	_ = g.conn.SetWriteDeadline(time.Now().Add(slowest))
	_ = json.NewEncoder(g.conn).Encode(e)
}

// admit passes on those who connect with a good token, until the listener closes.
func admit(listener net.Listener, roster join.Roster) <-chan guest {
	guests := make(chan guest)
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(100 * time.Millisecond) // out of file descriptors
				continue
			}
			go greet(conn, roster, guests)
		}
	}()
	return guests
}

func greet(conn net.Conn, roster join.Roster, guests chan<- guest) {
	var h hello
	_ = conn.SetReadDeadline(time.Now().Add(slowest))
	err := json.NewDecoder(io.LimitReader(conn, maxHello)).Decode(&h)
	g := guest{h.Player, conn}
	switch {
	case err != nil:
		g.tell(event{Event: "refused", Reason: `expected {"player": …, "token": …}`})
	case !roster.Admits(h.Player, h.Token):
		g.tell(event{Event: "refused", Reason: "that is not this player's token for this match"})
	default:
		guests <- g
		return
	}
	conn.Close()
}
