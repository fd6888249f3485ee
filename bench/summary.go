package bench

import (
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// A Summary is how a replay went for its players.
type Summary struct {
	Matches   int `json:"matches"`
	Matched   int `json:"matched"` // these three count players
	Cancelled int `json:"cancelled"`
	Expired   int `json:"expired"`
	Refused   int `json:"refused"` // lines

	// Ignored names the fields of the traces that had no effect, with commas between.
	Ignored string `json:"ignored,omitempty"`

	// The means over the matched players, in seconds and milliseconds.
	Wait      float64 `json:"wait"`
	Ping      float64 `json:"ping"`
	ExtraPing float64 `json:"extra_ping"`
}

func (s *Summary) add(e *registry.Ended) {
	switch e.State {
	case api.Cancelled:
		s.Cancelled += len(e.Tickets[0].Players)
	case api.Expired:
		s.Expired += len(e.Tickets[0].Players)
	case api.Matched:
		s.addMatch(e)
	}
}

func (s *Summary) addMatch(e *registry.Ended) {
	var players, wait, ping, extraPing float64
	for _, ticket := range e.Tickets {
		wait += (e.At - ticket.Arrived).Seconds() * float64(len(ticket.Players))
	}
	for _, team := range e.Match.Teams {
		for _, seat := range team {
			players++
			ping += seat.Ping.Milliseconds()
			extraPing += (seat.Ping - seat.Best).Milliseconds()
		}
	}
	before := float64(s.Matched)
	extend := func(mean, sum float64) float64 { return (mean*before + sum) / (before + players) }
	s.Wait, s.Ping, s.ExtraPing = extend(s.Wait, wait), extend(s.Ping, ping), extend(s.ExtraPing, extraPing)
	s.Matches++
	s.Matched += int(players)
}
