package service

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/caucus/caucus/registry/api"
)

// The kinds of [api.Problem] that a service finds. The manual has a runbook for each.
const (
	diskFull           = "disk_full"
	replicaBehind      = "replica_behind"
	cutOff             = "cut_off"
	ratingsDamaged     = "ratings_damaged"
	ratingsUnavailable = "ratings_unavailable"
	undeliverable      = "undeliverable"
	eventsUnwritten    = "events_unwritten"
	eventsLost         = "events_lost"
	allocationsLost    = "allocations_lost"
	configDiffers      = "config_differs"
	storageUnsafe      = "storage_unsafe"
)

var problemKinds = []string{diskFull, replicaBehind, cutOff, ratingsDamaged, ratingsUnavailable, undeliverable, eventsUnwritten, eventsLost, allocationsLost, configDiffers, storageUnsafe}

// problems is what is wrong, as far as this process has found. Any goroutine may use it.
type problems struct {
	log   *slog.Logger
	mu    sync.Mutex
	found map[problemKey]api.Problem
}

type problemKey struct{ kind, where string }

// note takes a problem in place of any of the same kind and place.
func (p *problems) note(f api.Problem) {
	key := problemKey{f.Kind, f.Where}
	p.mu.Lock()
	_, known := p.found[key]
	p.found[key] = f
	p.mu.Unlock()
	if !known {
		level := slog.LevelWarn
		if f.Critical {
			level = slog.LevelError
		}
		p.log.Log(context.Background(), level, f.Where+": "+f.Text, "problem", f.Kind)
	}
}

func (p *problems) clear(kind, where string) {
	key := problemKey{kind, where}
	p.mu.Lock()
	_, known := p.found[key]
	delete(p.found, key)
	p.mu.Unlock()
	if known {
		p.log.Info(where+": the problem is over", "problem", kind)
	}
}

// replace makes these the only problems of their kind.
func (p *problems) replace(kind string, found []api.Problem) {
	for _, old := range p.list() {
		if old.Kind == kind && !slices.ContainsFunc(found, func(f api.Problem) bool { return f.Kind == kind && f.Where == old.Where }) {
			p.clear(kind, old.Where)
		}
	}
	for _, f := range found {
		if f.Kind == kind {
			p.note(f)
		}
	}
}

func (p *problems) list() []api.Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.found), compareProblems)
}

func compareProblems(a, b api.Problem) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Where, b.Where))
}

// where names this process in a problem.
func (s *Service) where() string { return "process " + s.options.Name }

// node names the NATS server in this process, or is empty if there is none.
func (s *Service) node() string {
	if s.options.Node == nil {
		return ""
	}
	return "node " + s.options.Name
}

// allProblems returns those of every process in hearing. Where several have
// found the same one, the gravest account of it stands.
func (s *Service) allProblems() []api.Problem {
	all := s.problems.list()
	for _, r := range s.peers.heard() {
		all = append(all, r.Problems...)
	}
	slices.SortStableFunc(all, func(a, b api.Problem) int {
		return cmp.Or(compareProblems(a, b), cmp.Compare(oneIf(b.Critical), oneIf(a.Critical)))
	})
	return slices.CompactFunc(all, func(a, b api.Problem) bool { return compareProblems(a, b) == 0 })
}
