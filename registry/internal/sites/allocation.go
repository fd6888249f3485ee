package sites

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

const (
	// repeatAfter is how long an allocation goes unanswered before it is sent again.
	repeatAfter = time.Second
	// maxCalledOff bounds the matches that a host's next manager is told to release.
	maxCalledOff = 200
)

// An allocation is one that a host has yet to answer.
type allocation struct {
	*api.Allocation
	askedAt, sentAt time.Duration // first and last
}

// A calledOff is a match that was sent to a host, and then given up. Its manager
// learns that from the verdict, unless it dies first.
type calledOff struct {
	match string
	at    time.Duration
}

func buildOf(m *model.Match) Build { return Build{m.Kind, m.Pool.Version} }

// ChooseHost returns the host that should give a match its server, or "" if none
// has one free. The choice must be stored as the match's Host before the match is
// sent. Then no leader ever asks another, so no match has two servers.
func (s *Site) ChooseHost(m *model.Match, now time.Duration) string {
	g := s.group(buildOf(m))
	if g == nil {
		return ""
	}
	var chosen string
	var best [4]int
	mayStart := g.onDemand > 0 && s.mayStart(g, now)
	for _, h := range g.hosts {
		atBest := [...]int{1, 1, oneIf(h.hasCrashed), oneIf(!h.onDemand())}
		if chosen != "" && slices.Compare(atBest[:], best[:]) <= 0 || h.free(g.Version, now) == 0 || h.onDemand() && !mayStart {
			continue
		}
		merit := [...]int{oneIf(g.risks(h, now)), oneIf(!h.manager.late(now)), g.precedence(h, now), oneIf(!h.onDemand())}
		if chosen == "" || slices.Compare(merit[:], best[:]) > 0 {
			chosen, best = h.name, merit
		}
	}
	return chosen
}

// CanHost reports whether the host that was chosen for a match is still fit for it.
func (s *Site) CanHost(m *model.Match, now time.Duration) bool {
	g := s.group(buildOf(m))
	return g != nil && slices.ContainsFunc(g.hosts, func(h *host) bool {
		return h.name == m.Host && h.inService(now) && !h.manager.late(now) && !g.isPaused(h, now)
	})
}

// HostDrained reports whether an operator has drained a match's host.
func (s *Site) HostDrained(m *model.Match) bool {
	if !s.Managed {
		return false
	}
	h := s.fleet.find(m.Host)
	return h != nil && h.drained
}

// Claim keeps one of its host's servers for a match, until [Sites.Settle].
func (all *Sites) Claim(s *Site, m *model.Match, now time.Duration) {
	if s.Managed {
		h := all.host(s, m.Host)
		h.claims++
		h.Claim(m.Pool.Version)
		all.recheckHost(s, h, now)
	}
}

// Ask sends an allocation to the host on which its match has a claim, and repeats
// it until that is settled. It returns what to publish for the datacenter.
func (all *Sites) Ask(s *Site, a *api.Allocation, now time.Duration) *api.Allocation {
	h := all.host(s, a.Host)
	h.unsettled[a.ID] = &allocation{Allocation: a, askedAt: now, sentAt: now}
	h.record(a.Version).asked++
	h.unseen++
	all.recheckHost(s, h, now)
	return all.send(s, h, a)
}

// asked returns a match's host and its allocation, which is nil unless the host has yet to answer.
func (s *Site) asked(m *model.Match) (*host, *allocation) {
	if h := s.fleet.find(m.Host); h != nil {
		return h, h.unsettled[m.ID]
	}
	return nil, nil
}

// allowance returns how long a host has to confirm a match.
func (s *Site) allowance(h *host) time.Duration { return s.ConfirmWithin + h.bootsWithin }

// Deadline returns when a match that its host has been asked for must be confirmed, and how long after the asking that is.
func (s *Site) Deadline(m *model.Match) (at, within time.Duration) {
	h, a := s.asked(m)
	return a.askedAt + s.allowance(h), s.allowance(h)
}

// GiveUpAt is the deadline, or sooner if the host will have fallen silent during a boot. Ask again
// then: each report puts it off. A new leader waits to hear how long a host's boots take.
func (s *Site) GiveUpAt(m *model.Match) time.Duration {
	h, a := s.asked(m)
	if !h.manager.exists {
		return a.askedAt + max(s.ConfirmWithin, fleet.Silence)
	}
	return a.askedAt + min(s.allowance(h), max(s.ConfirmWithin, h.BelievedUntil()-a.askedAt))
}

// AskOnce is Ask for a match without players, which has no claim and no deadline.
func (all *Sites) AskOnce(s *Site, m *model.Match, now time.Duration) *api.Allocation {
	a := m.Allocation(m.View())
	if !s.Managed {
		return a
	}
	a.Host = s.ChooseHost(m, now)
	return all.send(s, all.host(s, a.Host), a)
}

func (all *Sites) send(s *Site, h *host, a *api.Allocation) *api.Allocation {
	a.Confirm, a.ConfirmWithin = api.Confirmations(s.Name).For(all.shard), s.allowance(h).Seconds()
	if !h.named() {
		return a
	}
	if h.manager.exists {
		all.order(s, h.name, h.manager.inbox, api.HostOrder{Allocation: a})
	}
	// A manager without a name reads what is published, and must not give the match a second server.
	published := *a
	published.Confirm = ""
	return &published
}

// remind repeats what a host's manager may have missed, which is everything if it has just succeeded another.
func (all *Sites) remind(s *Site, h *host, succeeded bool, now time.Duration) {
	if !h.named() {
		return
	}
	h.calledOff = slices.DeleteFunc(h.calledOff, func(c calledOff) bool { return now >= c.at+api.OutcomeKept })
	if succeeded && len(h.calledOff) > 0 {
		var matches []string
		for _, c := range h.calledOff {
			matches = append(matches, c.match)
		}
		all.order(s, h.name, h.manager.inbox, api.HostOrder{Release: matches})
	}
	var due []*allocation
	for _, a := range h.unsettled {
		if succeeded || now >= a.sentAt+repeatAfter {
			due = append(due, a)
		}
	}
	slices.SortFunc(due, func(a, b *allocation) int { return cmp.Or(cmp.Compare(a.sentAt, b.sentAt), cmp.Compare(a.ID, b.ID)) })
	for _, a := range due {
		again := *a.Allocation
		a.sentAt, again.ConfirmWithin = now, s.allowance(h).Seconds() // it may have been asked before its first report
		all.order(s, h.name, h.manager.inbox, api.HostOrder{Allocation: &again})
	}
}

// A Settlement is how a claim on a server ended.
type Settlement uint8

// Only a refusal or silence counts against the host.
const (
	Withdrawn Settlement = iota
	Confirmed
	Refused
	Unanswered
	Suspended // the match goes on, and will make its claim again
)

// Settle ends a claim.
func (all *Sites) Settle(s *Site, m *model.Match, how Settlement, now time.Duration) {
	if !s.Managed {
		return
	}
	h, version := all.host(s, m.Host), m.Pool.Version
	asked := h.unsettled[m.ID]
	if asked != nil {
		h.record(version).asked--
		if h.onDemand() {
			s.fleet.noteBoot(h, m, how, now-asked.askedAt, now)
		}
	}
	switch how {
	case Withdrawn, Suspended:
		h.Unclaim(version)
	case Confirmed:
		h.Confirmed(version)
		if share := h.shares[version]; share != nil {
			share.confirmed = true
		}
		s.fleet.began(h, buildOf(m), m.ID, now)
	case Refused:
		h.Refused(now, version)
	case Unanswered:
		h.Unanswered(now, version)
	}
	if asked != nil && h.named() && (how == Withdrawn || how == Unanswered) {
		h.calledOff = append(h.calledOff[max(len(h.calledOff)+1-maxCalledOff, 0):], calledOff{m.ID, now})
		if h.onDemand() { // or its port would be held until the boot was over
			all.order(s, h.name, h.manager.inbox, api.HostOrder{Release: []string{m.ID}})
		}
	}
	h.claims--
	delete(h.unsettled, m.ID)
	all.reviewHost(s, h, now)
}

// Stop tells a match's host to stop its server, if the host can be told anything.
func (all *Sites) Stop(s *Site, life *ledger.Life) {
	if !s.Managed {
		return
	}
	if h := s.fleet.find(life.Host); h != nil && h.named() && h.manager.exists {
		m := &api.Match{ID: life.Match, Queue: life.Queue, Version: life.Version, Datacenter: s.Name, Teams: [][]string{}}
		all.order(s, h.name, h.manager.inbox, api.HostOrder{Stop: m})
	}
}
