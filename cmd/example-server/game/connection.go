// Package game is the example server's toy game, and a client for it. It is
// for reading, for tests and for the demo, and promises no stable API.
//
// A player connects over TCP and sends one line of JSON:
//
//	{"player": "ada", "token": "…"}
//
// The server answers with events, one a line, of which the first is "welcome"
// or "refused".
package game

import (
	"bufio"
	"encoding/json"
	"errors"
	"net"
	"time"
)

const (
	maxLine = 1 << 10 // bytes
	slowest = 10 * time.Second
)

type hello struct {
	Player string `json:"player"`
	Token  string `json:"token"`
}

type event struct {
	Event      string            `json:"event"`
	Match      string            `json:"match,omitempty"`
	Players    []string          `json:"players,omitempty"`
	Team       *int              `json:"team,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"` // such as the map
	Data       json.RawMessage   `json:"data,omitempty"`       // the player's own
	Reason     string            `json:"reason,omitempty"`
	Address    string            `json:"address,omitempty"` // where a transfer leads
	Token      string            `json:"token,omitempty"`
}

// A guest is a connection that has said hello.
type guest struct {
	hello
	conn  net.Conn
	lines *bufio.Scanner
}

// tell ignores errors: the game goes on without a player who has gone.
func (g guest) tell(e event) {
	_ = g.conn.SetWriteDeadline(time.Now().Add(slowest))
	_ = json.NewEncoder(g.conn).Encode(e)
}

// part tells a guest why, and hangs up.
func (g guest) part(how, reason string) {
	g.tell(event{Event: how, Reason: reason})
	g.conn.Close()
}

// greet receives each guest in a goroutine of its own, until the listener closes.
func greet(listener net.Listener, receive func(guest)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // out of file descriptors
			continue
		}
		go func() {
			g := guest{conn: conn, lines: bufio.NewScanner(conn)}
			g.lines.Buffer(nil, maxLine)
			_ = conn.SetReadDeadline(time.Now().Add(slowest))
			if !g.lines.Scan() || json.Unmarshal(g.lines.Bytes(), &g.hello) != nil {
				g.part("refused", `expected one line of {"player": …, "token": …}`)
				return
			}
			_ = conn.SetReadDeadline(time.Time{})
			receive(g)
		}()
	}
}
