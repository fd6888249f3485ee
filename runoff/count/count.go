// Package count holds an instant runoff among datacenters: the weakest is
// eliminated, and its votes move to their next choices.
//
// It knows only ballots. The caller decides who votes and when the count is over.
package count

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// Nowhere is the choice of a ballot that has none left.
const Nowhere = ^datacenter.ID(0)

// A Ballot ranks the datacenters that cost at most Limit, cheapest first.
type Ballot struct {
	Costs  datacenter.Pings
	Limit  datacenter.Ping
	Choice datacenter.ID // where its votes are; when it is cast, its first choice
	Seats  int           // its votes
}

// Cheapest returns the best of ids within limit, or Nowhere. The lower ID wins a tie.
func Cheapest(costs datacenter.Pings, ids []datacenter.ID, limit datacenter.Ping) datacenter.ID {
	best, least := Nowhere, limit
	for _, id := range ids {
		if cost := costs[id]; cost < least || cost == least && id < best {
			best, least = id, cost
		}
	}
	return best
}

// A Runoff is a count under way. Its exported fields are only to be read.
type Runoff struct {
	Ballots  []Ballot // in the order in which they were cast
	Votes    []int    // by datacenter
	Standing []datacenter.ID

	spared    int // how many of Standing, from the first
	rounds    []Round
	transfers []Transfer // the rounds', end to end
}

// Start begins a count, in the memory of the last. Those spared stand even with no
// votes, and go out only when no others are left.
func (c *Runoff) Start(datacenters int, spared []datacenter.ID) {
	c.Ballots, c.Votes = c.Ballots[:0], append(c.Votes[:0], make([]int, datacenters)...)
	c.Standing, c.spared = append(c.Standing[:0], spared...), len(spared)
	c.rounds, c.transfers = c.rounds[:0], c.transfers[:0]
}

// Cast adds a ballot before the first elimination. Its first choice then stands.
func (c *Runoff) Cast(b Ballot) {
	if c.Votes[b.Choice] == 0 && !slices.Contains(c.Standing[:c.spared], b.Choice) {
		c.Standing = append(c.Standing, b.Choice)
	}
	c.Ballots = append(c.Ballots, b)
	c.Votes[b.Choice] += b.Seats
}

// Weakest returns the standing datacenter to eliminate: one that is not spared if
// there is any, with the fewest votes, and the higher ID on a tie.
func (c *Runoff) Weakest() datacenter.ID {
	weak := c.Standing
	if c.spared < len(weak) {
		weak = weak[c.spared:]
	}
	out, least := Nowhere, math.MaxInt
	for _, id := range weak {
		if votes := c.Votes[id]; votes < least || votes == least && id > out {
			out, least = id, votes
		}
	}
	return out
}

// Eliminate moves the weakest's votes to their next choices. It returns the moves,
// and its work in units of about one ping compared.
func (c *Runoff) Eliminate() (moves []Transfer, work int) {
	out := c.Weakest()
	work = len(c.Ballots) + (3+min(c.Votes[out], len(c.Ballots)))*len(c.Standing)
	c.Standing = slices.DeleteFunc(c.Standing, func(id datacenter.ID) bool { return id == out })
	from := len(c.transfers)
	for i := range c.Ballots {
		b := &c.Ballots[i]
		if b.Choice != out {
			continue
		}
		if b.Choice = Cheapest(b.Costs, c.Standing, b.Limit); b.Choice == Nowhere {
			continue
		}
		c.Votes[b.Choice] += b.Seats
		if j := slices.IndexFunc(c.transfers[from:], func(t Transfer) bool { return t.To == b.Choice }); j >= 0 {
			c.transfers[from+j].Votes += b.Seats
		} else {
			c.transfers = append(c.transfers, Transfer{b.Choice, b.Seats})
		}
	}
	moves = c.transfers[from:]
	if c.Votes[out] > 0 {
		c.rounds = append(c.rounds, Round{out, c.Votes[out], moves})
	}
	c.Votes[out], c.spared = 0, min(c.spared, len(c.Standing))
	return moves, work
}
