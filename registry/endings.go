package registry

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/queues"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// remindEvery is how often a datacenter is told to stop a server.
const remindEvery = 2 * time.Second

// Result takes a match's result, which ends the match unless it is for one round. It may be repeated.
func (r *Registry) Result(queue string, result *api.Result, now time.Duration) {
	r.tick(now)
	q := r.queues.Find(queue)
	if q == nil {
		return
	}
	r.events.Result(q.Name, result, r.now)
	if result.Round == 0 {
		finished := &ledger.Finished{Match: result.Match, Players: slices.Concat(result.Teams...)}
		if q.Running == nil || !q.Running.DropIn { // such a server plays on
			finished.Ending = &ledger.Ending{How: api.Finished}
		}
		if life := r.ledger.Life(q.Name, result.Match); life != nil {
			finished.Stop = life.Stop
		}
		r.finish(q, finished)
	}
	for _, player := range result.Leavers {
		r.left(q.Queue, player, offence(result.Match, result.Round))
	}
}

// CheckResult refuses a datacenter's result unless it is for one of its own matches, and names only that match's players.
func (r *Registry) CheckResult(queue *model.Queue, datacenter string, result *api.Result) *api.Error {
	q, site := r.queues.Find(queue.Name), r.sites.Find(datacenter)
	switch host, life := q.HostOf(result.Match), r.ledger.Life(q.Name, result.Match); {
	case site == nil:
		return model.UnknownDatacenter(r.config.Directory, datacenter)
	case host == nil && q.FollowsFor(site.Managed) == 0: // and so a result does nothing
		return nil
	case host == nil:
		return api.ErrUnknownMatch.Errorf("is not being played in queue %s, and has not ended there in the last %.0f minutes", q.Name, ledger.EndingKept.Minutes()).In("match")
	case host != site:
		return errElsewhere(site)
	case life != nil && life.Ending != nil && life.Ending.How == api.Terminated:
		return api.ErrForbidden.Errorf("was stopped, so it has no result").In("match")
	}
	sent := q.Roster(result.Match)
	for t, team := range result.Teams {
		if i := slices.IndexFunc(team, func(player string) bool { return !sent(player) }); i >= 0 {
			return api.ErrForbidden.Errorf("%q was not sent to this match", team[i]).In(fmt.Sprintf("teams[%d][%d]", t, i))
		}
	}
	return nil
}

func errElsewhere(site *sites.Site) *api.Error {
	return api.ErrForbidden.Errorf("is not played in %s", site.Name).In("match")
}

// Began returns when a match did, or zero if that is not known.
func (r *Registry) Began(queue *model.Queue, match string) time.Duration {
	if life := r.ledger.Life(queue.Name, match); life != nil {
		return life.Began
	}
	return 0
}

// End takes a datacenter's word that one of a queue's matches is over, and its server gone. It may be repeated.
func (r *Registry) End(queue *model.Queue, datacenter string, word api.Ending, now time.Duration) *api.Error {
	r.tick(now)
	q, site := r.queues.Find(queue.Name), r.sites.Find(datacenter)
	if site == nil {
		return model.UnknownDatacenter(r.config.Directory, datacenter)
	} else if host := q.HostOf(word.Match); host != nil && host != site {
		return errElsewhere(site)
	} else if r.ledger.Proposal(word.Match) != nil { // it may yet be confirmed, and would then never end
		return api.ErrBusy.Errorf("the match is yet to be confirmed")
	}
	ending := &ledger.Ending{How: cmp.Or(word.How, api.Finished), Reason: word.Reason}
	if word.NoShow != nil {
		sent := q.Roster(word.Match)
		ending.Absent = slices.DeleteFunc(slices.Clone(word.NoShow.Players), func(player string) bool { return !sent(player) })
	}
	if r.ledger.Life(q.Name, word.Match) == nil {
		r.events.Ended(&ledger.Life{Queue: q.Name, Match: word.Match, Datacenter: site.Name, Ending: ending}, r.now)
	}
	r.finish(q, &ledger.Finished{Match: word.Match, Players: q.Close(word.Match, r.now), Ending: ending})
	return nil
}

// Stop ends a match for an operator. It returns nil if this shard knows no such match.
func (r *Registry) Stop(stop api.Stop, now time.Duration) *api.LiveMatch {
	r.tick(now)
	q, life := r.findLife(stop.Match)
	if life == nil {
		return nil
	}
	r.interrupt(q, life, &ledger.Ending{How: api.Terminated, Reason: stop.Reason})
	return new(r.describe(life))
}

// interrupt ends a match from outside, if it has not ended, and sees to it that its server stops.
func (r *Registry) interrupt(q *queues.Queue, life *ledger.Life, ending *ledger.Ending) {
	stop := q.Running != nil || life.Host != "" && life.Host != api.UnnamedHost
	r.finish(q, &ledger.Finished{Match: life.Match, Players: q.Close(life.Match, r.now), Ending: ending, Stop: stop})
	if life.Stop {
		r.orderStop(life)
	}
}

// finish is the only way in which matches end. Of a record's Ending, only the first for a life is kept.
func (r *Registry) finish(q *queues.Queue, record *ledger.Finished) {
	life := r.ledger.Life(q.Name, record.Match)
	if record.Queue = q.Name; life == nil || life.Ending != nil {
		record.Ending = nil
	}
	if record.Ending == nil {
		if life != nil && life.Stop != record.Stop || r.ledger.IsUnfinished(q.Name, record.Match, record.Players) {
			r.ledger.Commit(record)
		}
		return
	}
	record.Ending.At = r.now
	r.ledger.Commit(record)
	r.events.Ended(life, r.now)
	q.NoteEnding(life.Ending.How)
	r.sites.Ended(q.ServerKind, life, r.now)
	for _, player := range life.Ending.Absent {
		r.left(q.Queue, player, offence(life.Match, 0))
	}
}

// overrunsAt returns when a queue's longest match will have been followed for long enough.
func (r *Registry) overrunsAt(q *queues.Queue) (*ledger.Life, time.Duration) {
	life, since := r.ledger.LongestLive(q.Name)
	if life == nil {
		return nil, alarm.Never
	} else if q.MaxLength > 0 {
		since = life.Began
	}
	return life, since + q.FollowsFor(life.Host != "")
}

// endOverruns deals with a few of the matches that have been followed for long enough. Without max_length it stops no server.
func (r *Registry) endOverruns() {
	const atOnce = 16
	r.overrunAt = alarm.Never
	for _, q := range r.queues.All() {
		life, at := r.overrunsAt(q)
		for i := 0; i < atOnce && at <= r.now; i++ {
			switch {
			case q.MaxLength > 0:
				r.interrupt(q, life, &ledger.Ending{How: api.Overran, Reason: "its max_length is " + q.MaxLength.String()})
			case q.MayBeRunning(life.Match, r.now) && q.FollowsFor(life.Host != "") > 0:
				r.ledger.GoesOn(life, r.now)
			case q.EndsWithin(life.Host != "") == 0:
				r.ledger.Commit(&ledger.Finished{Queue: q.Name, Match: life.Match, LetGo: true})
			default:
				r.finish(q, &ledger.Finished{Match: life.Match, Ending: &ledger.Ending{How: api.Overran, Reason: "nothing has said that it ended"}})
			}
			life, at = r.overrunsAt(q)
		}
		r.overrunAt = min(r.overrunAt, at)
	}
}

// remindToStop goes on for as long as any server has yet to be stopped.
func (r *Registry) remindToStop() {
	r.remindAt = alarm.Never
	for _, q := range r.queues.All() {
		for life := range r.ledger.Stops(q.Name) {
			r.orderStop(life)
		}
	}
}

// orderStop brings no reminder forward, since that is for all the servers that have yet to stop.
func (r *Registry) orderStop(life *ledger.Life) {
	if site := r.sites.Find(life.Datacenter); site != nil && site.Managed {
		r.sites.Stop(site, life)
		r.remindAt = min(r.remindAt, r.now+remindEvery)
	}
}
