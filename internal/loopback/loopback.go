// Package loopback finds addresses for servers that must be told theirs before they start.
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// These are below the ports that a kernel hands out, so nothing takes one by chance before it is used.
const firstPort, ports = 10_000, 10_000

var (
	offset = rand.N(ports) // keeps processes apart
	tried  atomic.Int64
)

// FreeAddress returns one on which nobody listens, and another each time.
func FreeAddress() (address string, err error) {
	for range ports {
		address = fmt.Sprint("127.0.0.1:", firstPort+(offset+int(tried.Add(1)))%ports)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
