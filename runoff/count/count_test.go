package count_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
)

const west, central, east datacenter.ID = 0, 1, 2

func ballot(seats int, limit datacenter.Ping, costs ...datacenter.Ping) count.Ballot {
	first, _ := datacenter.Pings(costs).Best()
	return count.Ballot{Costs: costs, Limit: limit, Choice: first, Seats: seats}
}

// coasts starts a count in which central is everyone's second choice and nobody's first.
func coasts(c *count.Runoff, spared ...datacenter.ID) {
	c.Start(3, spared)
	c.Cast(ballot(5, 80, 20, 45, 90))
	c.Cast(ballot(4, 80, 90, 45, 20))
}

func TestADatacenterWithNoVotesIsOutFromTheStart(t *testing.T) {
	var c count.Runoff
	coasts(&c)
	if moves, _ := c.Eliminate(); len(moves) > 0 || c.Ballots[1].Choice != count.Nowhere || !slices.Equal(c.Standing, []datacenter.ID{west}) {
		t.Errorf("the votes moved as %v, and %v stand", moves, c.Standing)
	}
}

func TestASparedCompromiseWins(t *testing.T) {
	var c count.Runoff
	coasts(&c, central)
	for len(c.Standing) > 1 {
		c.Eliminate()
	}
	got := c.Record(central)
	coasts(&c) // a record outlives its count
	c.Eliminate()
	want := count.Record{Winner: central, Votes: 9, Rounds: []count.Round{
		{Eliminated: east, Votes: 4, Transfers: []count.Transfer{{To: central, Votes: 4}}},
		{Eliminated: west, Votes: 5, Transfers: []count.Transfer{{To: central, Votes: 5}}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the record is %+v, want %+v", got, want)
	}
	if !slices.Equal(c.Votes, []int{5, 0, 0}) {
		t.Errorf("the next count has the votes %v", c.Votes)
	}
}

func TestTiesFavourTheLowerID(t *testing.T) {
	var c count.Runoff
	c.Start(3, nil)
	c.Cast(ballot(1, 50, 10, 50, 50))
	c.Cast(ballot(1, 50, 50, 50, 10))
	c.Cast(ballot(1, 50, 50, 10, 50))
	if out := c.Weakest(); out != east {
		t.Fatalf("%d is the weakest", out)
	}
	if c.Eliminate(); c.Ballots[1].Choice != west {
		t.Errorf("its votes went to %d", c.Ballots[1].Choice)
	}
}

func TestARecordKeepsTheLastRoundsAndTheLargestTransfers(t *testing.T) {
	const datacenters = 30
	var c count.Runoff
	c.Start(datacenters, nil)
	for first := range datacenters {
		// The lowest IDs have the most votes, and are the second choices of the rest.
		for second := range 6 {
			costs := datacenter.NoPings(datacenters)
			costs[second], costs[first] = 2, 1
			c.Cast(ballot((1+second)*(datacenters-first), 2, costs...))
		}
	}
	for range 20 {
		c.Eliminate()
	}
	record := c.Record(west)
	want := []count.Transfer{{To: 5, Votes: 30}, {To: 4, Votes: 25}, {To: 3, Votes: 20}, {To: 2, Votes: 15}}
	if record.Skipped != 4 || len(record.Rounds) != 16 || record.Rounds[0].Eliminated != 25 || !slices.Equal(record.Rounds[0].Transfers, want) {
		t.Errorf("the record is %+v", record)
	}
}
