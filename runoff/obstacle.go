package runoff

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// The election cannot say why a ticket has no match: it never sees those who do not
// vote, and skips what cannot succeed. So the reason is worked out from the tickets.

const (
	// obstacleSteps bounds the search for one ticket's obstacle, at about half a call's work.
	obstacleSteps = workPerCall / 2 / workPerStep
	// An inquiry compares a ticket with so many others at most, or with as many as a
	// search for a lineup does if it is hurried.
	maxPeers, hurriedPeers = 1024, 0
)

// An inquiry looks for what keeps one ticket from every legal match.
type inquiry struct {
	*Pool
	ticket *Ticket
	at     time.Duration
	most   int       // peers
	peers  []*Ticket // oldest first, and it is among them
	need   int       // seats, for a match with the oldest of the pool
	spent  int       // work
}

// obstacle returns no cause if the ticket could play, were everyone willing.
func (q *inquiry) obstacle() Blocker {
	r := &q.rules.Lineup
	if q.homeOf(q.ticket, nil) == nowhere {
		return Blocker{Cause: NoDatacenter}
	}
	if q.need = r.Size(); q.seats >= q.need || r.MinPlayers > 0 {
		q.gatherPeers()
		q.need = r.Fewest(q.at, &q.peers[0].Party)
	}
	if q.seats < q.need {
		return Blocker{Cause: TooFew, Have: q.seats, Need: q.need}
	}

	if q.explainer == nil {
		q.explainer = lineup.NewExplainer(r, &q.ladder)
	}
	var scattered Blocker
	var rule lineup.Blocker
	var tried []datacenter.ID
	ids, seats := q.fullestFirst()
	for steps := obstacleSteps; len(ids) > 0 && steps > 0; ids = ids[1:] {
		id := ids[0]
		if r.MaxPingGap == 0 && slices.ContainsFunc(tried, func(other datacenter.ID) bool { return q.reachesAllOf(other, id) }) {
			continue
		}
		near := q.near(id)
		if need := r.Fewest(q.at, near[0]); seats[id] < need {
			if scattered.Cause == 0 {
				scattered = Blocker{Cause: Scattered, Have: seats[id], Need: need}
			}
			if seats[id] < q.rules.fewest() {
				break
			}
			continue
		}
		blocker, left := q.explainer.Obstacle(q.at, id, &q.ticket.Party, near, steps)
		if q.spent += workPerStep * (steps - left); blocker == lineup.None {
			return Blocker{}
		}
		if tried, steps = append(tried, id), left; blocker > rule {
			rule = blocker
		}
	}
	if rule == lineup.None {
		return scattered
	}
	return Blocker{Cause: Rule, Rule: rule}
}

// gatherPeers takes the whole of an ordinary pool. Of a large one it takes the front
// of each lane, beginning with those most like the ticket's.
func (q *inquiry) gatherPeers() {
	r, t := &q.rules.Lineup, q.ticket
	most := max(r.Candidates(), min(q.most, (1<<16)/q.datacenters))
	perLane := most
	if q.tickets > most {
		perLane = max(r.Size(), most/len(q.backlog.lanes))
	}
	q.peers = append(make([]*Ticket, 0, min(q.tickets, most)), t)
	visits := 0
	for l := range q.backlog.lanesLike(t.lane) {
		if visits++; len(q.peers) == most || visits > 4*most {
			break
		}
		if l.reach&t.lane.reach == 0 && q.tickets > most {
			continue
		}
		for u, left := l.head, min(perLane, most-len(q.peers)); u != nil && left > 0; u = u.next {
			if u != t {
				q.peers, left = append(q.peers, u), left-1
			}
		}
	}
	slices.SortFunc(q.peers, func(a, b *Ticket) int { return a.place().compare(b.place()) })
	q.spent += 5*visits + 60*len(q.peers)
}

// fullestFirst returns the datacenters at which the ticket could play, and by
// datacenter the seats of its peers who could too.
func (q *inquiry) fullestFirst() (ids []datacenter.ID, seats []int) {
	ids, seats = q.appendBallot(make([]datacenter.ID, 0, q.datacenters), q.ticket, q.ceiling), make([]int, q.datacenters)
	maxPing := q.rules.MaxPing
	for _, u := range q.peers {
		pings, size := u.Pings, u.Seats()
		for _, id := range ids {
			if pings[id] <= maxPing {
				seats[id] += size
			}
		}
	}
	slices.SortStableFunc(ids, func(a, b datacenter.ID) int { return seats[b] - seats[a] })
	q.spent += len(ids) * (len(q.peers) + 20)
	return ids, seats
}

// near returns the peers who are within MaxPing of a datacenter.
func (q *inquiry) near(id datacenter.ID) []*rules.Party {
	parties := make([]*rules.Party, 0, len(q.peers))
	for _, u := range q.peers {
		if u.Pings[id] <= q.rules.MaxPing {
			parties = append(parties, &u.Party)
		}
	}
	q.spent += 4 * len(q.peers)
	return parties
}

// reachesAllOf reports whether every peer who is near the second datacenter is near the first.
func (q *inquiry) reachesAllOf(first, second datacenter.ID) bool {
	q.spent += len(q.peers)
	return !slices.ContainsFunc(q.peers, func(u *Ticket) bool {
		return u.Pings[second] <= q.rules.MaxPing && u.Pings[first] > q.rules.MaxPing
	})
}
