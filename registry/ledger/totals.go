package ledger

import (
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Totals are the outcomes of a queue, a datacenter, an hour or a whole trace.
type Totals struct {
	Matches                             int // not counting joins to running servers
	Matched, Cancelled, Expired, Failed int // players

	// Sums over the matched players, in seconds and milliseconds.
	Wait, Ping, ExtraPing float64
}

// Add counts an outcome.
func (t *Totals) Add(e *Ended) {
	for _, ticket := range e.Tickets {
		switch players := len(ticket.Players); e.State {
		case api.Matched:
			t.Wait += (e.At - ticket.Arrived).Seconds() * float64(players)
		case api.Cancelled:
			t.Cancelled += players
		case api.Expired:
			t.Expired += players
		case api.Failed:
			t.Failed += players
		}
	}
	if e.Match == nil {
		return
	}
	if !e.Match.Running {
		t.Matches++
	}
	for _, team := range e.Match.Teams {
		for _, seat := range team {
			t.AddSeat(seat)
		}
	}
}

// AddSeat counts one matched player, but not their wait.
func (t *Totals) AddSeat(seat model.Seat) {
	t.Matched++
	t.Ping += seat.Ping.Milliseconds()
	t.ExtraPing += (seat.Ping - seat.Best).Milliseconds()
}

// Mean divides one of the sums among the matched players. It is zero if there are none.
func (t *Totals) Mean(sum float64) float64 { return sum / float64(max(t.Matched, 1)) }
