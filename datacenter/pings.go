package datacenter

import "math"

// A Ping is a round trip in tenths of a millisecond. Whole numbers compare and
// add up the same on every machine, and two bytes keep a ticket small.
type Ping uint16

const (
	// Millisecond is the unit in which people state pings.
	Millisecond Ping = 10
	// Unreachable is worse than every measured ping.
	Unreachable Ping = math.MaxUint16
)

// PingOf converts milliseconds, which must not be negative. It rounds up, so a
// ping that is over a limit never comes out within it, and only 0 comes out as 0.
func PingOf(ms float64) Ping {
	const floatError = 1e-6 // 0.7 ms must not become 0.8
	ping := Ping(min(math.Ceil(ms*float64(Millisecond)-floatError), float64(Unreachable)))
	if ping == 0 && ms > 0 {
		return 1
	}
	return ping
}

// Milliseconds returns the ping as people state it.
func (p Ping) Milliseconds() float64 { return float64(p) / float64(Millisecond) }

// Pings holds one ping for every datacenter, indexed by ID.
type Pings []Ping

// NoPings returns the pings of a player who can reach none of n datacenters.
func NoPings(n int) Pings {
	pings := make(Pings, n)
	for id := range pings {
		pings[id] = Unreachable
	}
	return pings
}

// DropZeros makes each ping of 0 unreachable, and returns where those were. Data sets and
// zero values say 0 for "not measured", so it is called for a player who has any other ping.
func (p Pings) DropZeros() (unmeasured []ID) {
	for id, ping := range p {
		if ping == 0 {
			p[id], unmeasured = Unreachable, append(unmeasured, ID(id))
		}
	}
	return unmeasured
}

// Best returns the nearest datacenter and its ping, which may be Unreachable.
func (p Pings) Best() (ID, Ping) {
	// The ping and the ID are compared as one number, with no branch to mispredict.
	best := uint32(Unreachable) << 16
	for id, ping := range p {
		best = min(best, uint32(ping)<<16|uint32(id))
	}
	return ID(best), Ping(best >> 16)
}

// Worsen raises each ping to other's where that is worse. A party is as far
// from a datacenter as its farthest member.
func (p Pings) Worsen(other Pings) {
	for id, ping := range other {
		p[id] = max(p[id], ping)
	}
}
