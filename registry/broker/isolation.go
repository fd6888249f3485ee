package broker

import (
	"math"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Isolated reports whether the broker belongs to a cluster, and has a route to no other node.
func (b *Broker) Isolated() bool { return b.options.Cluster != "" && b.server.Load().NumRemotes() == 0 }

// Own marks a client as belonging to the broker's process, and so having no other server to go to.
func (b *Broker) Own() nats.Option { return nats.Name(b.ownClient()) }

func (b *Broker) ownClient() string { return "caucus node " + b.options.Name }

// Dismiss disconnects every leaf node, and each client but its own that has been
// connected for so long. They will then try the next server that they know.
func (b *Broker) Dismiss(olderThan time.Duration) {
	s := b.server.Load()
	var ids []uint64
	if clients, err := s.Connz(&server.ConnzOptions{Limit: math.MaxInt32}); err == nil {
		for _, c := range clients.Conns {
			if c.Name != b.ownClient() && time.Since(c.Start) >= olderThan {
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

// Listening reports whether anyone, on any node, subscribes to an inbox.
func (b *Broker) Listening(inbox string) bool {
	return b.server.Load().GlobalAccount().SubscriptionInterest(inbox)
}
