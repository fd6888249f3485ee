package ping

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"net"
	"net/netip"
	"time"
)

const (
	// DefaultRate allows some thirty players behind one address to measure at once.
	DefaultRate = 100

	maxProbe    = 64       // bytes
	maxDatagram = 64 << 10 // Windows fails a read into anything smaller than the datagram
)

// A Beacon answers probes. A reply is as long as its probe and is not itself a
// probe, so a beacon cannot amplify traffic or be made to loop with another.
type Beacon struct {
	// Rate is the most replies a second to one IPv4 address or IPv6 /64.
	// Zero means [DefaultRate].
	Rate int
}

// Serve answers the probes that arrive on conn until ctx ends, and closes conn.
func (b Beacon) Serve(ctx context.Context, conn *net.UDPConn) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	limit := newLimiter(cmp.Or(b.Rate, DefaultRate))
	datagram := make([]byte, maxDatagram)
	for {
		size, from, err := conn.ReadFromUDPAddrPort(datagram)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if size <= maxProbe && bytes.HasPrefix(datagram[:size], []byte(prefix)) && limit.allow(time.Now(), from.Addr()) {
			clear(datagram[:len(prefix)])
			_, _ = conn.WriteToUDPAddrPort(datagram[:size], from) // to the prober, just a lost probe
		}
	}
}

// A limiter counts this second's replies in a table of fixed size, so forged
// addresses cannot grow it. Senders that share a cell share its allowance, and
// are hashed apart again the next second.
type limiter struct {
	rate    int
	until   time.Time
	seed    maphash.Seed
	replies []uint32
}

func newLimiter(rate int) *limiter {
	return &limiter{rate: rate, replies: make([]uint32, 1<<16)}
}

func (l *limiter) allow(now time.Time, from netip.Addr) bool {
	if !now.Before(l.until) {
		l.until, l.seed = now.Add(time.Second), maphash.MakeSeed()
		clear(l.replies)
	}
	sender := from.As16()
	if !from.Unmap().Is4() {
		clear(sender[8:])
	}
	replies := &l.replies[maphash.Comparable(l.seed, sender)%uint64(len(l.replies))]
	if int(*replies) >= l.rate {
		return false
	}
	*replies++
	return true
}
