package match

import (
	"time"

	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// maxChoices bounds an explained ballot, however many datacenters there are.
const maxChoices = 32

var causeCodes = map[runoff.Cause]string{
	runoff.NoDatacenter: "no_datacenter",
	runoff.TooFew:       "too_few",
	runoff.Scattered:    "scattered",
	runoff.Rule:         "rule",
	runoff.Outvoted:     "outvoted",
	runoff.NotWorthIt:   "not_worth_it",
	runoff.Backlog:      "backlog",
}

var rebuilding = api.Blocker{Cause: "backlog", Text: "the registry is rebuilding the queue"}

// Estimate returns how much longer an entry in its pool can expect to wait.
func (e *Entry) Estimate(now time.Duration) time.Duration { return e.pool.Estimate(&e.ticket, now) }

// LongestBlocker says what has kept it from a match for longest, in words fit for a player.
func (e *Entry) LongestBlocker(now time.Duration) string {
	if e.isUnsorted() {
		return rebuilding.Text
	}
	before := e.pool.Work()
	defer func() { e.Queue().spend(e.pool.Work() - before) }()
	return e.pool.LongestBlocker(&e.ticket, now).String()
}

// Explain returns how its pool sees it.
func (e *Entry) Explain(now time.Duration) (*api.Vote, *api.Blocker) {
	if e.isUnsorted() {
		return nil, new(rebuilding)
	}
	q, all := e.Queue(), e.Queue().shard.Sites
	seen := e.pool.Explain(&e.ticket, now)
	vote := &api.Vote{
		EstimatedWait: model.Seconds(e.Estimate(now)), ExpiresIn: model.Seconds(e.ticket.Arrived + q.Rules.Timeout - now),
		MaxPing: q.Rules.MaxPing.Milliseconds(), Farther: max(0, len(seen.Ballot)-maxChoices),
	}
	for _, c := range seen.Ballot[:len(seen.Ballot)-vote.Farther] {
		s := all.All[c.Datacenter]
		choice := api.Choice{Datacenter: s.Name, Ping: c.Ping.Milliseconds(), Standing: c.Standing, Accepted: c.Accepted, Voters: c.Seats}
		if !c.Usable {
			choice.Unusable = s.WhyUnusable(e.pool.key.Version, now)
		}
		vote.Ballot = append(vote.Ballot, choice)
	}
	if seen.Blocker.Cause != runoff.NoDatacenter {
		vote.Home, vote.Fill, vote.Limit = all.All[seen.Home].Name, model.Seconds(seen.Fill), seen.Limit.Milliseconds()
		vote.Count = model.NameCount(seen.Count, all.Directory)
	}
	return vote, &api.Blocker{Cause: causeCodes[seen.Blocker.Cause], Text: seen.Blocker.String()}
}
