package broker

import (
	"math"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Isolated reports whether the broker belongs to a cluster, and has a route to no other node.
func (b *Broker) Isolated() bool { return b.options.Cluster != "" && b.server.Load().NumRemotes() == 0 }

// Dismiss disconnects the leaf nodes, and the clients of other processes that have
// been connected for so long. Each will then try the next server that it knows.
func (b *Broker) Dismiss(olderThan time.Duration) {
	s := b.server.Load()
	var ids []uint64
	if clients, err := s.Connz(&server.ConnzOptions{Limit: math.MaxInt32}); err == nil {
		for _, c := range clients.Conns {
			if inProcess := c.IP == ""; !inProcess && time.Since(c.Start) >= olderThan {
				ids = append(ids, c.Cid)
			}
		}
	}
	if leaves, err := s.Leafz(nil); err == nil {
		for _, leaf := range leaves.Leafs {
			ids = append(ids, leaf.ID)
		}
	}
	for _, id := range ids {
		_ = s.DisconnectClientByID(id) // it may have left
	}
}
