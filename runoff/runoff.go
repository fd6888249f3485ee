// Package runoff gathers the tickets of one pool into matches, and picks each
// match's datacenter by an instant runoff.
//
// A reader can follow a ticket through the files in this order:
//
//	pool.go      the ticket arrives
//	lane.go      it waits its turn to vote, which matters only in a backlog
//	bracket.go   or if too few others could ever play with it
//	admit.go     a backlog begins to vote oldest first, a batch at a time
//	overflow.go  it may pass those ahead of it, if they are stuck
//	prospect.go  the forecast gives it a home, and an expected wait there
//	limit.go     and so a limit on what it would pay
//	local.go     which at first is nothing, if its own region is busy
//	ballot.go    it votes for every datacenter within the limit
//	roll.go      in the pool's election, each datacenter keeps a roll of its voters
//	election.go  a round decides one match, over as many calls as it takes
//	search.go    a roll that has changed is searched, oldest voter first
//	screen.go    passing over those who could have no group
//	group.go     by a finder, for a group that makes a legal lineup
//	surplus.go   and saves more waiting than it adds in ping
//	sweep.go     what a search had no time for is tried later
//	wave.go      if lobbies come back together, a group waits for a lull, and the richest goes first
//	coming.go    it also waits for a better member who is known to be on the way
//	queue.go     the queue's runoff chooses among the datacenters that have one
//
// Every choice on the way is priced by cost.go, and all the work is rationed by pacer.go.
// What else a ticket may trade has files of its own:
//
//	wish.go      how close a match is in skill, and in whatever else has a price
//	link.go      which of several queues it plays in
//	values.go    which of several maps, or other values; narrow.go searches them
//	holdback.go  flexible players are held back for the rare choices
//	running.go   a seat on a running server, against the wait for a new one
//
// Some files only watch, and decide nothing:
//
//	estimate.go  how long a ticket will wait; correction.go learns from its errors
//	explain.go   why it waits; obstacle.go finds the rule in its way, and blocked.go keeps count
//	load.go      how many wait for each datacenter
//
// The published algorithm is in classic.go. Four packages know nothing of a pool: forecast holds the
// standing runoff, count an instant runoff, rules says who may play together, and lineup makes teams.
//
// The package is pure: no clock, no goroutines, no I/O. An instant is a
// duration since an epoch of the caller's choosing, and never goes backwards.
//
// # Bounds on the work
//
// Work follows arrivals and timers. A datacenter is searched only when N seats accept it and something there has
// changed, so a pool in which nothing changes is never searched. Work is counted, not timed, so a replay is the same
// on every machine. The times below are estimates, and N is the seats in a match.
//
//   - The engine pauses after about a millisecond, whether in a search, a lineup or a count, and later goes on from
//     there. No pool holds up replies or other queues.
//   - Ballots stay as they are while one match is decided. A group that loses a ticket or its datacenter meanwhile is
//     dropped, and the next group found is taken. Cancellations cannot starve a slow search.
//   - While matches keep coming, a limit or a range may widen up to a second late. A pool that is short of time
//     spends it on matches.
//   - Searches that find nothing may take a quarter of a core, after a first 25 ms. Five seconds after the last
//     arrival, they and sweeps slow to a fifth. A hard pool is searched less often.
//   - After a failed search, a datacenter with 64 or more voters rests, usually for some milliseconds and at most
//     half a second. Under any rule but size, one with locals rests for a tenth of a local's time. A quarter more
//     seats, and at least N/2, end either rest. Heavy traffic is searched in batches.
//   - Tickets begin to vote oldest first, 256 at a time or a quarter of the voters if that is more. The next batch
//     waits for a round that finds no match. With no rules, classic keeps a lane's front voting for each datacenter,
//     up to 32. A backlog is matched as heavy traffic is, at the same cost for each ticket however deep it is.
//   - An anchor is passed over if too few suit it, or if even the most that each could bring would leave its group's
//     surplus negative. Most failures cost one short scan.
//   - Tickets with the same first choice, party size, roles, attributes and narrow band of skill queue in a lane.
//     Only its front votes: 2N seats and at least 32, five eighths of that with a skill rule, eight times as many
//     while the first choice is unusable. A backlog of any depth costs only memory.
//   - A ticket does not vote until enough others are near its skill, share its attributes and would take each role.
//     Outliers, rare versions and a missing role cost no searches. Once a ticket has listed several values, all in
//     its pool vote.
//   - A search sees a datacenter's 8,192 oldest voters and its 8,192 youngest, and seeks the greatest surplus among
//     the 1,024 most willing. The others wait, or complete a lineup.
//   - An anchor tries four values for each that it lists, and 64 in a sweep. Work follows the sum of the lists, not
//     their product. Among many long lists a rare combination may be missed.
//   - With ms_per_skill, one failed search stands for the anchors of like skill. Such a pool still takes about ten
//     times the work of one with ranges. From some hundreds of arrivals a second it meets the limit on searches that
//     find nothing.
//
// # Tickets that cannot play
//
// Tickets that are blocked, by whatever rule, do not hold up those behind them:
//
//   - If they fill the front of a lane: once the lane's oldest has voted for a second in vain, or a ticket has waited
//     that long behind the front, those behind it vote too, in batches, after any backlog of other lanes. A pool has
//     room for 8,192 such extra voters, falling to 1,024 with 256 datacenters or more. Beyond that, each ticket in
//     turn votes for at least two seconds.
//   - If they are the oldest, so a search tries them first: a search that runs long tries only the heads of lanes as
//     anchors, and then the youngest. In a backlog it begins with those. A sweep, on a tenth of a core, then tries
//     every anchor.
//   - If they fill the candidates for a lineup: the sweep offers the closest in skill first, and then the rest, a
//     page at a time.
//
// Under classic, blocked tickets still vote, and so can eliminate the one datacenter that the others share. In a
// backlog they are tried once for each batch.
package runoff

import (
	"cmp"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// Never is when a pool with nothing to do wakes.
const Never = rules.Never

// A Policy is a way of choosing matches.
type Policy uint8

const (
	// Runoff counts ballots cut to what each ticket should accept for now.
	Runoff Policy = iota
	// Classic is the published algorithm, which counts whole ballots.
	Classic
)

// Rules are the settings of a queue. They must not change while a pool has them.
type Rules struct {
	Policy  Policy
	MaxPing datacenter.Ping
	// A millisecond costs less below GoodPing, and more above BadPing. Either may be zero, for none.
	GoodPing, BadPing datacenter.Ping
	Timeout           time.Duration
	// MsPerSecond is the extra ping a player would trade for one second less
	// in the queue.
	MsPerSecond float64
	Lineup      lineup.Rules
	// Penalties is nil, or by datacenter what is added to a ping when choosing. It
	// is not added when a ping is compared with MaxPing.
	Penalties []datacenter.Ping
}

// fewest returns the seats of the smallest match that the rules ever allow.
func (r *Rules) fewest() int { return cmp.Or(r.Lineup.MinPlayers, r.Lineup.Size()) }

// wishes reports whether any rule is traded, and not only a limit.
func (r *Rules) wishes() bool { return r.Policy == Runoff && r.Lineup.Wishes() }

// A Ticket is one player or one party in search of a match. A pool may keep its
// Pings after it has left, so they must never be changed or reused.
type Ticket struct {
	ID string
	rules.Party
	Pings datacenter.Pings // the party's worst

	prev, next *Ticket  // neighbours in the lane
	lane       *lane    // nil unless the ticket is in a pool
	voter      *voter   // nil while it waits its turn to vote
	details    *details // nil for most tickets
	blocked    blockedTime
	serial     uint32        // orders tickets that arrived at the same instant
	nearest    datacenter.ID // the one that costs least, usable or not
	demandHome datacenter.ID // its home if every datacenter were usable
}

// The details of a ticket are what few need, so that the rest take no room for it.
type details struct {
	meanPings datacenter.Pings
	costs     datacenter.Pings // nil if they are its Pings
	linked    []*Ticket        // see Link
	pool      *Pool            // that it was last queued in
	values    [][]rules.Key    // nil until they are needed; see Pool.valuesOf
	hold      *hold
	future    *futureVoter // nil unless it is expected
	foreseen  bool         // it was
	guess     *guess       // nil unless its wait is to be learned from
}

func (t *Ticket) detailed() *details {
	if t.details == nil {
		t.details = new(details)
	}
	return t.details
}

// SetMeanPings gives the mean of a party's pings to each datacenter, before it is
// queued. They are what its choices are weighed by, while Pings must keep within MaxPing.
func (t *Ticket) SetMeanPings(pings datacenter.Pings) { t.detailed().meanPings = pings }

// costs returns what each datacenter costs each player of a ticket that a pool has priced.
func (t *Ticket) costs() datacenter.Pings {
	if t.details != nil && t.details.costs != nil {
		return t.details.costs
	}
	return t.Pings
}

// A queuePlace orders tickets by arrival.
type queuePlace struct {
	arrived time.Duration
	serial  uint32
}

func (a queuePlace) before(b queuePlace) bool {
	if a.arrived != b.arrived {
		return a.arrived < b.arrived
	}
	return int32(a.serial-b.serial) < 0 // serials wrap
}

// compare is for two tickets, which never share a place.
func (a queuePlace) compare(b queuePlace) int {
	if a.before(b) {
		return -1
	}
	return 1
}

func (t *Ticket) place() queuePlace     { return queuePlace{t.Arrived, t.serial} }
func (t *Ticket) before(u *Ticket) bool { return t.place().before(u.place()) }

// A Match is tickets that will play together, oldest first.
type Match struct {
	Datacenter datacenter.ID
	Tickets    []*Ticket
	Lineup     lineup.Lineup
	Count      count.Record
	// Values are what it plays, by attribute. One is empty if cross-play mixes several.
	Values []string
}

// nowhere stands for no datacenter at all.
const nowhere = count.Nowhere
