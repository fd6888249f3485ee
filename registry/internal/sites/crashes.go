package sites

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Each match is followed by three breakers: its host's, its build's, and that of its
// version on its host. This file tells them what happens. resting.go acts on them.

// lateInARow is how many of a host's matches may crash after their start before it is doubted. Such
// crashes rest nothing: the matches were played in part, and some games end every one with a failure.
const lateInARow = 6

// A hostRecord is how one version's matches have gone on one host.
type hostRecord struct {
	breaker
	asked int // allocations that the host has yet to answer
	late  int // matches that crashed after their start, since one ended in another way
}

func (r *hostRecord) crashesLate(now time.Duration) bool {
	return r.late >= lateInARow && now < r.crashedAt+forgiveAfter
}

func (h *host) record(version string) *hostRecord {
	if h.records[version] == nil {
		h.records[version] = new(hostRecord)
	}
	return h.records[version]
}

func (f *managedFleet) record(b Build) *breaker {
	if f.records[b] == nil {
		f.records[b] = new(breaker)
	}
	return f.records[b]
}

func (f *managedFleet) began(h *host, b Build, match string, at time.Duration) {
	f.matches++
	h.triedAfter = f.matches + triedEvery
	h.overall.began(start{match: match, source: b.Version, at: at})
	h.record(b.Version).began(start{match: match, at: at})
	f.record(b).began(start{match: match, source: h.name, at: at})
}

// crashed takes a match that did so at its start.
func (f *managedFleet) crashed(h *host, b Build, s start, reason string, now time.Duration) {
	h.hasCrashed = true
	h.record(b.Version).crashed(s, reason, ofHost, now)
	s.source = b.Version
	h.overall.crashed(s, reason, ofHost, now)
	s.source = h.name
	f.record(b).crashed(s, reason, ofBuild, now)
}

func (all *Sites) ended(f *managedFleet, h *host, b Build, life *ledger.Life) {
	own, e, s := h.record(b.Version), life.Ending, start{match: life.Match, at: life.Began}
	switch {
	case e.How == api.Crashed && life.Failed():
		s.players = all.playersOf(life)
		f.crashed(h, b, s, e.Reason, e.At)
	case e.How == api.Crashed:
		h.hasCrashed = true
		own.catchUp(e.At)
		own.late, own.crashedAt, own.reason = own.late+1, e.At, e.Reason
	case e.How == api.Finished, e.At >= life.Began+model.MatchStart:
		own.late = 0
		for _, each := range []*breaker{&h.overall, &own.breaker, f.record(b)} {
			each.finished(s, e.At)
		}
	default:
		for _, each := range []*breaker{&h.overall, &own.breaker, f.record(b)} {
			each.withdrawn(s, e.At)
		}
	}
}

func (all *Sites) playersOf(life *ledger.Life) []string {
	players := slices.Clone(life.Joined)
	if began := all.ledger.RecentMatch(life.Queue, life.Match); began != nil {
		for _, t := range began.Tickets {
			players = append(players, t.Players...)
		}
	}
	return players
}

// Ended takes the end of a match that needed a kind of server.
func (all *Sites) Ended(kind string, life *ledger.Life, now time.Duration) {
	s := all.Find(life.Datacenter)
	if s == nil || !s.Managed {
		return
	}
	if h := s.fleet.find(life.Host); h != nil && s.group(Build{kind, life.Version}) != nil {
		all.ended(s.fleet, h, Build{kind, life.Version}, life)
		all.reviewHost(s, h, now)
	}
}

// forgive gives a host and its builds a fresh start, since its manager was started after they last crashed.
func (f *managedFleet) forgive(h *host, started, now time.Duration) {
	h.overall.forgive(started, now)
	for _, version := range h.Versions() {
		if own := h.records[version]; own != nil {
			if own.crashedAt <= started {
				own.late = 0
			}
			own.forgive(started, now)
		}
		f.record(Build{h.kind, version}).forgive(started, now)
	}
}

// Recall has a new leader learn from the ledger how each host's last matches went.
func (all *Sites) Recall(queues []*model.Queue, now time.Duration) {
	if !all.AnyManaged {
		return
	}
	type event struct {
		at    time.Duration
		ended int // 1 if it is the match's end, and 0 if its start
		kind  string
		*ledger.Life
	}
	var events []event
	for where, lives := range all.latestLives(queues, now) {
		for _, life := range lives {
			if events = append(events, event{life.Began, 0, where.Kind, life}); life.Ending != nil {
				events = append(events, event{life.Ending.At, 1, where.Kind, life})
			}
		}
	}
	slices.SortFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.ended, b.ended), cmp.Compare(a.Match, b.Match))
	})
	for _, e := range events {
		s := all.Find(e.Datacenter)
		if s == nil || !s.Managed {
			continue
		}
		h, b := all.host(s, e.Host), Build{e.kind, e.Version}
		h.manager.heardAt = now // or it would be forgotten before it could report
		if e.ended == 1 {
			all.ended(s.fleet, h, b, e.Life)
		} else {
			s.fleet.began(h, b, e.Match, e.Began)
		}
	}
}

type hostBuild struct {
	datacenter, host string
	Build
}

// latestLives leaves out the matches that began before the oldest ending that is kept, since crashes that followed them may be missing.
func (all *Sites) latestLives(queues []*model.Queue, now time.Duration) map[hostBuild][]*ledger.Life {
	const kept = 2 * neighbours
	latestFirst := func(a, b *ledger.Life) int {
		return cmp.Or(cmp.Compare(b.Began, a.Began), cmp.Compare(a.Match, b.Match))
	}
	latest := map[hostBuild][]*ledger.Life{}
	for _, q := range queues {
		for life := range all.ledger.Lives(q.Name) {
			if life.Host == "" || now >= life.Began+ledger.EndingKept {
				continue
			}
			where := hostBuild{life.Datacenter, life.Host, Build{q.ServerKind, life.Version}}
			lives := latest[where]
			if at, _ := slices.BinarySearchFunc(lives, life, latestFirst); at < kept {
				latest[where] = slices.Insert(lives[:min(len(lives), kept-1)], at, life)
			}
		}
	}
	return latest
}
