package backfill

import (
	"hash/fnv"
	"math"
	"slices"
	"strconv"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
)

// A Kind is a way to turn what is known of a server into a value from 0 to 1.
type Kind uint8

const (
	// Occupancy is players ÷ capacity. A reserved seat counts as a player.
	Occupancy Kind = iota
	// Latency is 1 − ping ÷ Scale, with the ping in milliseconds.
	Latency
	// Skill is 1 − d ÷ Scale, where d is the distance between the mean skills
	// of the ticket and the server. An empty server gets 0.
	Skill
	// Friends is 1 if a friend is on the server or on the way there.
	Friends
	// Numeric is 1 − d ÷ Scale, where d is the distance between the server's
	// attribute and the target.
	Numeric
	// Categorical is 1 if the server's attribute is the target.
	Categorical
)

// A Signal is one term of the weighted sum. Its value is never below 0, which
// is also its value when something that it needs is missing.
type Signal struct {
	Name   string
	Kind   Kind
	Weight float64 // not negative
	Scale  float64 // positive, for the kinds that use it

	// Numeric and Categorical compare this attribute of the server with Target,
	// or if that is empty with the ticket's attribute of the same name.
	Attribute string
	Target    string
}

// fixed reports whether the signal is the same for every ticket.
func (g *Signal) fixed() bool { return g.Kind == Occupancy || g.Target != "" }

// spatial reports whether the signal falls with the distance between a point
// that is the server's and a point that is the ticket's.
func (g *Signal) spatial() bool { return !g.fixed() && g.Kind != Latency && g.Kind != Friends }

// value is the signal's definition. For a fixed signal t may be nil.
func (g *Signal) value(s *seats.Server, t *Ticket) float64 {
	switch g.Kind {
	case Occupancy:
		return occupancy(s)
	case Latency:
		return g.latency(t.Pings[s.Datacenter])
	case Friends:
		for p := range s.Seats() {
			if slices.Contains(t.Friends, p.ID) {
				return 1
			}
		}
		return 0
	default:
		return g.closeness(g.ofServer(s), g.ofTicket(t))
	}
}

func occupancy(s *seats.Server) float64 { return min(1, float64(s.Taken())/float64(s.Capacity)) }

func (g *Signal) latency(ping datacenter.Ping) float64 {
	return max(0, 1-ping.Milliseconds()/g.Scale)
}

// closeness is the highest value that the signal has between two spans.
func (g *Signal) closeness(server, ticket span) float64 {
	gap := server.gap(ticket)
	switch {
	case gap == 0:
		return 1
	case g.Kind == Categorical:
		return 0
	default:
		return max(0, 1-gap/g.Scale)
	}
}

func (g *Signal) ofServer(s *seats.Server) span {
	if g.Kind == Skill {
		return meanSkill(s)
	}
	return g.locate(s.Attributes[g.Attribute])
}

func (g *Signal) ofTicket(t *Ticket) span {
	switch {
	case g.Kind == Skill:
		return point(t.Party.Skill())
	case g.Target != "":
		return g.locate(g.Target)
	default:
		return g.locate(t.Attributes[g.Attribute])
	}
}

// locate turns an attribute into a point. A category's is its hash, cut to the
// 53 bits that a float holds exactly.
func (g *Signal) locate(attribute string) span {
	if g.Kind == Categorical && attribute != "" {
		return point(float64(hash(attribute) >> 11))
	}
	x, err := strconv.ParseFloat(attribute, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return nowhere
	}
	return point(x)
}

func meanSkill(s *seats.Server) span {
	if s.Taken() == 0 {
		return nowhere
	}
	total := 0.0
	for p := range s.Seats() {
		total += p.Skill
	}
	return point(total / float64(s.Taken()))
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64() * 0x9e3779b97f4a7c15 // FNV alone leaves the top bits of short texts alike
}

// A span is an interval that includes both its ends.
type span struct{ lo, hi float64 }

var (
	nowhere    = span{math.Inf(1), math.Inf(-1)}
	everywhere = span{math.Inf(-1), math.Inf(1)}
)

func point(x float64) span { return span{x, x} }

func (a span) union(b span) span { return span{min(a.lo, b.lo), max(a.hi, b.hi)} }

// gap is the distance between the nearest ends, or infinite if either is nowhere.
func (a span) gap(b span) float64 {
	switch {
	case a.lo > b.hi:
		return a.lo - b.hi
	case b.lo > a.hi:
		return b.lo - a.hi
	default:
		return 0
	}
}
