package bench

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

// A Window is the usual way to match across datacenters: a player accepts those
// within Start + Growth × wait of their best, the oldest is served first, and a
// group plays where its total ping is lowest.
type Window struct {
	Start  float64 `json:"start"`  // milliseconds
	Growth float64 `json:"growth"` // milliseconds a second
}

// nearestOnly never takes in a second datacenter, even one that is just as near.
var nearestOnly = Window{Start: -1}

// opens returns the wait after which the window takes in so much extra ping.
func (w Window) opens(extra datacenter.Ping) (seconds float64) {
	if extra.Milliseconds() <= w.Start {
		return 0
	}
	return (extra.Milliseconds() - w.Start) / w.Growth
}

// A baseline matches players by a window. It acts at the instant when a match
// becomes possible, and builds lineups as the engine does, so that it differs
// from the engine only in how it treats datacenters.
type baseline struct {
	window  Window
	rules   *runoff.Rules
	outcome func(outcome)
	builder *lineup.Builder
	ladder  lineup.Ladder

	now    time.Duration
	rooms  [][]*waiter // those who accept each datacenter, oldest first
	alarms alarm.Heap[*waiter]

	field   []*waiter // for the builder, as are
	parties []*lineup.Party
}

type waiter struct {
	*player
	party    lineup.Party
	choices  []choice      // within max_ping, best first
	accepted int           // how many of them the window has taken in
	reach    lineup.Window // the skills and leagues that it accepts
	relaxes  time.Duration // when the lineup rules next ask less of it
	gone     bool
	alarm.Slot
}

// A choice is a ping and then a datacenter, packed so that they sort quickly.
type choice uint32

func (c choice) ping() datacenter.Ping     { return datacenter.Ping(c >> 16) }
func (c choice) datacenter() datacenter.ID { return datacenter.ID(c) }

// play matches players, who come in order of arrival, until all have an outcome.
func (w Window) play(rules *runoff.Rules, datacenters int, players iter.Seq[*player], ended func(outcome)) {
	b := &baseline{window: w, rules: rules, outcome: ended, builder: lineup.NewBuilder(&rules.Lineup), rooms: make([][]*waiter, datacenters)}
	for p := range players {
		b.advance(p.arrived)
		b.add(p)
	}
	b.advance(runoff.Never)
}

func (b *baseline) advance(to time.Duration) {
	for b.alarms.Len() > 0 && b.alarms.Next() <= to {
		b.now = b.alarms.Next()
		b.attend(b.alarms.First())
	}
	b.now = to
}

func (b *baseline) add(p *player) {
	w := &waiter{player: p, choices: make([]choice, 0, len(p.pings))}
	w.party = lineup.Party{Arrived: p.arrived, Players: []lineup.Player{{Skill: p.skill}}}
	if p.league > 0 {
		w.party.Players[0].Traits = &lineup.Traits{League: p.league}
	}
	for id, ping := range p.pings {
		if ping <= b.rules.MaxPing {
			w.choices = append(w.choices, choice(ping)<<16|choice(id))
		}
	}
	if len(w.choices) == 0 {
		b.outcome(outcome{player: p})
		return
	}
	slices.Sort(w.choices)
	b.ladder.Observe(&b.rules.Lineup, &w.party)
	b.attend(w)
}

// attend widens what a waiter accepts, and starts any match that this allows.
func (b *baseline) attend(w *waiter) {
	deadline := w.arrived + b.rules.Timeout
	if b.now >= deadline {
		b.leave(w, outcome{player: w.player})
		return
	}
	known, relaxed := w.accepted, w.relaxes <= b.now
	if relaxed {
		w.reach, w.relaxes = b.rules.Lineup.Window(b.now, &w.party, &b.ladder), b.rules.Lineup.Relaxes(b.now, &w.party)
	}
	for ; w.accepted == 0 || b.widens(w) <= b.now; w.accepted++ {
		room := &b.rooms[w.choices[w.accepted].datacenter()]
		*room = slices.Insert(*room, placeIn(*room, w), w)
	}

	var group []*waiter
	for i, c := range w.choices[:w.accepted] {
		room := b.rooms[c.datacenter()]
		if i >= known {
			group = b.gather(room, 0, w, group)
		} else if relaxed {
			group = b.gather(room, placeIn(room, w), w, group)
		}
	}
	if group != nil {
		b.host(group)
	}
	if !w.gone {
		b.alarms.Set(w, min(deadline, w.relaxes, b.widens(w)))
	}
}

// widens returns when a waiter will accept one more datacenter.
func (b *baseline) widens(w *waiter) time.Duration {
	if w.accepted < len(w.choices) {
		if wait := b.window.opens(w.choices[w.accepted].ping() - w.choices[0].ping()); wait < b.rules.Timeout.Seconds() {
			return w.arrived + time.Duration(wait*float64(time.Second))
		}
	}
	return runoff.Never
}

// placeIn relies on no two players arriving at once.
func placeIn(room []*waiter, w *waiter) int {
	i, _ := slices.BinarySearchFunc(room, w.arrived, func(other *waiter, at time.Duration) int { return cmp.Compare(other.arrived, at) })
	return i
}

// gather returns the match that w makes possible in a room, anchored at or
// after a place in it, or else best, if that has an anchor as old.
func (b *baseline) gather(room []*waiter, from int, w *waiter, best []*waiter) []*waiter {
	rules := &b.rules.Lineup
	for i := from; i <= len(room)-cmp.Or(rules.MinPlayers, rules.Size()); i++ {
		anchor := room[i]
		if anchor.arrived > w.arrived || best != nil && anchor.arrived >= best[0].arrived {
			break
		}
		if !anchor.admits(w) {
			continue
		}
		b.field, b.parties = b.field[:0], b.parties[:0]
		for _, other := range room[i:] {
			if anchor.admits(other) {
				b.field, b.parties = append(b.field, other), append(b.parties, &other.party)
			}
		}
		if len(b.field) < rules.Fewest(b.now, &anchor.party) {
			continue
		}
		if chosen, blocker := b.builder.Build(b.now, anchor.reach, b.parties); blocker == lineup.None {
			group := make([]*waiter, len(chosen))
			for j, index := range chosen {
				group[j] = b.field[index]
			}
			return group
		}
	}
	return best
}

func (w *waiter) admits(other *waiter) bool {
	r := &w.reach
	return r.MinSkill <= other.skill && other.skill <= r.MaxSkill && r.MinLeague <= other.league && other.league <= r.MaxLeague
}

func (b *baseline) host(group []*waiter) {
	host, least := datacenter.ID(0), math.MaxInt
	for _, c := range group[0].choices {
		total, worst := 0, datacenter.Ping(0)
		for _, w := range group {
			total, worst = total+int(w.pings[c.datacenter()]), max(worst, w.pings[c.datacenter()])
		}
		if worst <= b.rules.MaxPing && total < least {
			host, least = c.datacenter(), total
		}
	}
	for _, w := range group {
		b.leave(w, outcome{player: w.player, matched: true, wait: b.now - w.arrived, host: host})
	}
}

func (b *baseline) leave(w *waiter, o outcome) {
	for _, c := range w.choices[:w.accepted] {
		room := &b.rooms[c.datacenter()]
		i := slices.Index(*room, w)
		*room = slices.Delete(*room, i, i+1)
	}
	w.gone = true
	b.alarms.Clear(w)
	b.outcome(o)
}
