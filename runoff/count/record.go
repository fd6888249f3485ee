package count

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// maxRounds and maxTransfers bound a Record.
const maxRounds, maxTransfers = 16, 4

// A Record is how a count went.
type Record struct {
	// Winner is where the votes gathered. A match is hosted elsewhere if that
	// is nearer for the group as a whole.
	Winner datacenter.ID
	Votes  int // the winner's, in seats
	// Rounds are the last sixteen eliminations, and Skipped is how many came
	// before them. There are none if a match's worth shared a first choice.
	Rounds  []Round
	Skipped int
}

// A Round is the elimination of one datacenter.
type Round struct {
	Eliminated datacenter.ID
	Votes      int
	// Transfers are the four largest moves of its votes. The rest went
	// elsewhere, or had no choice left.
	Transfers []Transfer
}

// A Transfer is votes that moved to their next choice.
type Transfer struct {
	To    datacenter.ID
	Votes int
}

// Record returns a bounded copy of the count so far.
func (c *Runoff) Record(winner datacenter.ID) Record {
	record := Record{Winner: winner, Votes: c.Votes[winner], Skipped: max(0, len(c.rounds)-maxRounds)}
	record.Rounds = append(record.Rounds, c.rounds[record.Skipped:]...)
	kept := make([]Transfer, 0, min(len(c.transfers), maxRounds*maxTransfers))
	for i := range record.Rounds {
		r := &record.Rounds[i]
		slices.SortStableFunc(r.Transfers, func(a, b Transfer) int { return b.Votes - a.Votes })
		from := len(kept)
		kept = append(kept, r.Transfers[:min(len(r.Transfers), maxTransfers)]...)
		r.Transfers = slices.Clip(kept[from:])
	}
	return record
}
