package runoff

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// maxRounds and maxTransfers bound the record of a count.
const maxRounds, maxTransfers = 16, 4

// A Count is the record of the runoff that decided a match.
type Count struct {
	// Winner is where the votes gathered. The match is hosted elsewhere if that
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

// A count is an instant runoff under way.
type count struct {
	voters   []*voter        // oldest first
	choices  []datacenter.ID // each voter's current one, or nowhere
	votes    []int           // seats, by datacenter
	spared   []bool          // by datacenter: it goes out only when no others are left
	standing []datacenter.ID

	rounds    []Round
	transfers []Transfer // the rounds', end to end
}

// start gives each voter's seats to its first choice. A datacenter with no
// votes is out from the start, unless it is one of those spared.
func (c *count) start(voters []*voter, spared []datacenter.ID, datacenters int) {
	if c.votes == nil {
		c.votes, c.spared = make([]int, datacenters), make([]bool, datacenters)
	}
	for _, id := range c.standing {
		c.votes[id], c.spared[id] = 0, false
	}
	for _, id := range spared {
		c.spared[id] = true
	}
	c.voters, c.choices, c.standing = voters, c.choices[:0], append(c.standing[:0], spared...)
	c.rounds, c.transfers = c.rounds[:0], c.transfers[:0]
	for _, v := range voters {
		if c.votes[v.first] == 0 && !c.spared[v.first] {
			c.standing = append(c.standing, v.first)
		}
		c.choices = append(c.choices, v.first)
		c.votes[v.first] += v.size
	}
}

// weakest returns the standing datacenter to eliminate: one that is not spared if
// there is any, with the fewest votes, and the later in the config on a tie.
func (c *count) weakest() datacenter.ID {
	out, least := nowhere, math.MaxInt
	for _, id := range c.standing {
		strength := c.votes[id]
		if c.spared[id] {
			strength += math.MaxInt / 2
		}
		if strength < least || strength == least && id > out {
			out, least = id, strength
		}
	}
	return out
}

// eliminateWeakest is one step of the pool's count. It returns the votes' moves.
func (p *Pool) eliminateWeakest() []Transfer {
	c := &p.count
	out := c.weakest()
	p.work += len(c.voters) + (3+min(c.votes[out], len(c.voters)))*len(c.standing)
	return c.eliminate(out)
}

// eliminate moves a datacenter's votes to their next choices, and returns the moves.
func (c *count) eliminate(out datacenter.ID) []Transfer {
	c.standing = slices.DeleteFunc(c.standing, func(id datacenter.ID) bool { return id == out })
	from := len(c.transfers)
	for i, v := range c.voters {
		if c.choices[i] != out {
			continue
		}
		to := nearest(v.costs, c.standing, v.limit)
		c.choices[i] = to
		if to == nowhere {
			continue
		}
		c.votes[to] += v.size
		if j := slices.IndexFunc(c.transfers[from:], func(t Transfer) bool { return t.To == to }); j >= 0 {
			c.transfers[from+j].Votes += v.size
		} else {
			c.transfers = append(c.transfers, Transfer{to, v.size})
		}
	}
	moves := c.transfers[from:]
	if c.votes[out] > 0 {
		c.rounds = append(c.rounds, Round{out, c.votes[out], moves})
	}
	c.votes[out], c.spared[out] = 0, false
	return moves
}

// record returns a bounded copy of the count so far.
func (c *count) record(winner datacenter.ID) Count {
	record := Count{Winner: winner, Votes: c.votes[winner], Skipped: max(0, len(c.rounds)-maxRounds)}
	if len(c.rounds) == 0 {
		return record
	}
	record.Rounds = slices.Clone(c.rounds[record.Skipped:])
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
