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

// lateInARow is how many of a host's matches may crash after their start, while another host's finish.
const lateInARow = 6

// A hostRecord is how one version's matches have gone on one host.
type hostRecord struct {
	breaker
	asked int // allocations that the host has yet to answer
	late  int // matches that crashed after their start, since one finished
}

// A buildRecord is how they have gone on all of a site's hosts.
type buildRecord struct {
	breaker
	finishesOn string // the last host to finish a match, unless it has crashed since
}

func (h *host) record(version string) *hostRecord {
	if h.records[version] == nil {
		h.records[version] = new(hostRecord)
	}
	return h.records[version]
}

func (f *managedFleet) record(b Build) *buildRecord {
	if f.records[b] == nil {
		f.records[b] = new(buildRecord)
	}
	return f.records[b]
}

func (f *managedFleet) began(h *host, b Build, match string, at time.Duration) {
	f.matches++
	h.overall.began(start{match: match, source: b.Version, at: at})
	h.record(b.Version).began(start{match: match, at: at})
	f.record(b).began(start{match: match, source: h.name, at: at})
}

func (f *managedFleet) ended(h *host, b Build, life *ledger.Life) {
	own, build, e := h.record(b.Version), f.record(b), life.Ending
	s := start{match: life.Match, at: life.Began}
	switch {
	case e.How == api.Finished:
		own.late, build.finishesOn = 0, h.name
		for _, each := range []*breaker{&h.overall, &own.breaker, &build.breaker} {
			each.finished(s, e.At)
		}
	case e.How != api.Crashed:
		for _, each := range []*breaker{&h.overall, &own.breaker, &build.breaker} {
			each.withdrawn(s, e.At)
		}
	case life.Failed():
		h.triedAfter = f.matches + triedEvery
		own.crashed(s, e.Reason, ofHost, e.At)
		s.source = b.Version
		h.overall.crashed(s, e.Reason, ofHost, e.At)
		s.source = h.name
		build.crashed(s, e.Reason, ofBuild, e.At)

	// Some games end every match with a failure, so a late crash counts only against a host that is worse than another.
	case build.finishesOn == "" || build.finishesOn == h.name:
		build.finishesOn = ""
	default:
		own.catchUp(e.At)
		if own.late++; own.late >= lateInARow && own.trust != tripped {
			own.crashedAt, own.reason, own.proof, h.triedAfter = e.At, e.Reason, model.MatchStart, f.matches+triedEvery
			own.trip(ofHost, e.At)
		}
	}
}

// Ended takes the end of a match that needed a kind of server.
func (all *Sites) Ended(kind string, life *ledger.Life, now time.Duration) {
	s := all.Find(life.Datacenter)
	if s == nil || !s.Managed {
		return
	}
	if h := s.fleet.find(life.Host); h != nil && s.group(Build{kind, life.Version}) != nil {
		s.fleet.ended(h, Build{kind, life.Version}, life)
		all.reviewHost(s, h, now)
	}
}

// forgive gives a host and its builds a fresh start, since its manager was started after they last crashed.
func (f *managedFleet) forgive(h *host, started, now time.Duration) {
	h.overall.forgive(started, now)
	for _, version := range h.Versions() {
		if own := h.records[version]; own != nil {
			own.forgive(started, now)
			own.late = 0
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
		if h.manager.heardAt = now; e.ended == 1 {
			s.fleet.ended(h, b, e.Life)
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
