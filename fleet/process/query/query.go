// Package query asks a game server how many people are on it, by the protocols that server browsers use.
package query

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

// errStray is for a packet that is no answer to the question.
var errStray = errors.New("the reply is not of this protocol")

// unconnected begins every packet of both protocols.
const unconnected = "\xff\xff\xff\xff"

// An exchange sends a packet, and returns the next that comes back.
type exchange func(request string) ([]byte, error)

// over holds a conversation with a server on UDP, until ctx ends.
func over(ctx context.Context, server netip.AddrPort, converse func(exchange) (int, error)) (int, error) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(server))
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	return converse(func(request string) ([]byte, error) {
		if _, err := conn.Write([]byte(request)); err != nil {
			return nil, err
		}
		reply := make([]byte, 4096)
		n, err := conn.Read(reply)
		if err != nil && ctx.Err() != nil {
			err = errors.New("no reply came")
		}
		return reply[:n], err
	})
}
