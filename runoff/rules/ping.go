package rules

import "github.com/caucus/caucus/datacenter"

// Set.MaxPingGap is like a mutual Near rule, on a number that depends on where the match is played.

// A PingSpan is the best and the worst of some players' pings to one datacenter.
// If none of them is known, it is near every other.
type PingSpan struct{ best, worst int }

// PingsTo returns a party's.
func (p *Party) PingsTo(host datacenter.ID) PingSpan {
	s := PingSpan{best: int(datacenter.Unreachable)}
	for i := range p.Players {
		if pings := p.Players[i].Stated().Pings; int(host) < len(pings) && pings[host] != datacenter.Unreachable {
			s = s.Union(PingSpan{int(pings[host]), int(pings[host])})
		}
	}
	return s
}

// Union returns the span of the players of both.
func (a PingSpan) Union(b PingSpan) PingSpan {
	return PingSpan{min(a.best, b.best), max(a.worst, b.worst)}
}

// Gapes reports whether the ping of some player of one span is too far from that of one of the other.
func (s *Set) Gapes(a, b PingSpan) bool {
	return s.MaxPingGap > 0 && max(a.worst-b.best, b.worst-a.best) > int(s.MaxPingGap)
}

// At returns the window for a match at one datacenter. Without one, no gap in ping counts.
func (w Window) At(host datacenter.ID) Window {
	w.host, w.hosted = host, true
	return w
}

// PingsOf returns a party's to the window's datacenter.
func (t *Terms) PingsOf(p *Party) PingSpan {
	if !t.Window.hosted {
		return new(Party).PingsTo(0)
	}
	return p.PingsTo(t.Window.host)
}

func (t *Terms) gapes(p *Party) bool {
	return t.set.MaxPingGap > 0 && t.set.Gapes(t.PingsOf(t.Anchor), t.PingsOf(p))
}
