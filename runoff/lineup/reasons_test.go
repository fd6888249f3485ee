package lineup_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// A ruleSet has a bit for each Blocker. The bit of None stands for max_ping.
type ruleSet uint

const nearby, everyRule ruleSet = 1 << lineup.None, 1<<lineup.Lead - 1

func (s ruleSet) lacks(rule lineup.Blocker) bool { return s&(1<<rule) == 0 }

// An account says by brute force why a waiting ticket cannot play.
type account struct {
	rules   *runoff.Rules
	pool    *runoff.Pool
	waiting []*runoff.Ticket
	now     time.Duration
}

// relaxed returns the queue's rules, without those that are not in force.
func (a account) relaxed(inForce ruleSet) oracle {
	r := a.rules.Lineup
	r.Near, r.Share = slices.Clone(r.Near), slices.Clone(r.Share)
	for i := range r.Near {
		if inForce.lacks(lineup.Near + lineup.Blocker(i)) {
			r.Near[i].Range = rules.Fixed(1e4)
			if r.Near[i].Number == rules.League {
				r.Near[i].Range = rules.Fixed(5)
			}
		}
	}
	for i := range r.Share {
		if inForce.lacks(lineup.Share + lineup.Blocker(i)) {
			r.Share[i].Ms = 1
		}
	}
	for rule, lift := range map[lineup.Blocker]func(){
		lineup.TooFew:      func() { r.DropIn = true },
		lineup.TeamGap:     func() { r.TeamGap = rules.Fixed(math.Inf(1)) },
		lineup.PingGap:     func() { r.MaxPingGap = 0 },
		lineup.Roles:       func() { r.Roles = nil },
		lineup.LikeParties: func() { r.LikePartiesFor = 0 },
	} {
		if inForce.lacks(rule) {
			lift()
		}
	}
	return oracle{&r, a.now}
}

// partiesOf returns a ticket's party, without the wishes that are not in force.
func (a account) partiesOf(t *runoff.Ticket, inForce ruleSet) (parties []*rules.Party) {
	p := t.Party
	if p.Players = slices.Clone(p.Players); inForce.lacks(lineup.Side) {
		p.Sides = 0
	}
	for i := 0; inForce.lacks(lineup.Avoid) && i < len(p.Players); i++ {
		p.Players[i].Traits = new(*p.Players[i].Traits)
		p.Players[i].Traits.Avoid, p.Players[i].Traits.Met = nil, nil
	}
	if !inForce.lacks(lineup.PartySizes) {
		return []*rules.Party{&p}
	}
	for seat := range p.Seats() {
		solo := p.Players[seat%len(p.Players)]
		solo.Traits = new(*solo.Traits)
		solo.Traits.Numbers = slices.Clone(solo.Traits.Numbers)
		for _, n := range a.rules.Lineup.Near {
			switch x := number(&n, &p); n.Number {
			case rules.Skill:
				solo.Skill = x
			case rules.League:
				solo.Traits.League = int(x)
			default:
				solo.Traits.Numbers[n.Number-rules.FirstOwn] = x
			}
		}
		parties = append(parties, &rules.Party{Arrived: p.Arrived, Sides: p.Sides, Players: []rules.Player{solo}})
	}
	return parties
}

func (a account) canPlay(t *runoff.Ticket, inForce ruleSet) bool {
	for id := range t.Pings {
		near := func(u *runoff.Ticket) bool { return inForce&nearby == 0 || u.Pings[id] <= a.rules.MaxPing }
		parties := a.partiesOf(t, inForce)
		for _, u := range a.waiting {
			if u != t && near(u) {
				parties = append(parties, a.partiesOf(u, inForce)...)
			}
		}
		for i := range parties {
			parties[i] = hostedAt(id, parties[i])
		}
		if near(t) && a.relaxed(inForce).anyMatch(parties[:1:1], parties[1:]) {
			return true
		}
	}
	return false
}

// anyMatch reports whether a set can play, with or without some of the rest.
func (o oracle) anyMatch(set, rest []*rules.Party) (legal bool) {
	if seats(set...) > o.Size() {
		return false
	}
	if o.checkSet(set) == nil {
		o.divisions(set, func(teams) bool { legal = true; return false })
	}
	for i := 0; !legal && i < len(rest); i++ {
		legal = o.anyMatch(append(slices.Clip(set), rest[i]), rest[i+1:])
	}
	return legal
}

// toBlame reports whether one rule is the last straw, under some of the others.
func (a account) toBlame(t *runoff.Ticket, rule ruleSet) bool {
	lastStraw := func(others ruleSet) bool {
		return others&rule == 0 && !a.canPlay(t, others|rule) && a.canPlay(t, others)
	}
	if lastStraw(rule-1) || lastStraw(everyRule&^rule) {
		return true
	}
	inUse := everyRule
	for b := lineup.Share; b < lineup.Avoid; b++ {
		if !a.rules.Lineup.Has(b.Rule()) {
			inUse &^= 1 << b
		}
	}
	for others := inUse; others > 0; others = (others - 1) & inUse {
		if lastStraw(others) {
			return true
		}
	}
	return lastStraw(0)
}

// differs reports whether a ticket's own players disagree under a Share rule that binds even the oldest ticket.
func (a account) differs(t *runoff.Ticket, rule lineup.Blocker) bool {
	if rule < lineup.Share || rule >= lineup.Near {
		return false
	}
	o, alone := a.relaxed(1<<rule), t.Party
	o.Near, o.MinPlayers, o.FillTime, alone.Arrived = nil, 1, 0, a.waiting[0].Arrived
	return o.checkSet([]*rules.Party{&alone}) != nil
}

func (a account) isTrue(t *runoff.Ticket, b runoff.Blocker) bool {
	switch all, canPlay := 0, a.canPlay(t, everyRule); {
	case b.Cause == runoff.TooFew:
		for _, u := range a.waiting {
			all += u.Seats()
		}
		return !canPlay && b.Have == all && all < b.Need
	case b.Cause == runoff.Rule:
		return !canPlay && (a.differs(t, b.Rule) || a.toBlame(t, 1<<b.Rule))
	case b.Cause == runoff.Scattered && !canPlay:
		return b.Have < b.Need && a.toBlame(t, nearby)
	default:
		return canPlay
	}
}

// randomAccount returns a pool with random rules, and the tickets that will come to it.
func randomAccount(d dice) (a *account, tickets []*runoff.Ticket) {
	a = &account{now: epoch, rules: &runoff.Rules{
		Policy: runoff.Policy(d.IntN(2)), MaxPing: 100 * datacenter.Millisecond, Timeout: 5 * time.Minute, MsPerSecond: 1, Lineup: *d.smallRules(),
	}}
	r := &a.rules.Lineup
	if l := r.On(rules.League); l != nil {
		l.Range.End = l.Range.Start // its stretch depends on the crowd
	}
	if d.oneIn(4) {
		r.MaxPingGap = 30 * datacenter.Millisecond
	}
	a.pool = runoff.NewPool(a.rules, 2)
	parties, places := d.pool(r, 3+d.IntN(6)), [][2]float64{{20, 60}, {60, 20}, {20, 999}, {999, 20}}[:2+d.IntN(3)]
	if len(r.Share) > 0 && d.oneIn(2) {
		d.addLists(parties)
	}
	for i, party := range parties {
		ms := places[d.IntN(len(places))]
		tickets = append(tickets, &runoff.Ticket{ID: fmt.Sprint(i), Party: *party, Pings: datacenter.Pings{datacenter.PingOf(ms[0]), datacenter.PingOf(ms[1])}})
		for _, p := range party.Players {
			p.Traits.Pings = tickets[i].Pings
		}
	}
	return a, tickets
}

func (a *account) playUntil(end time.Duration) {
	runUntil(a.pool, a.now, end, func(_ time.Duration, m runoff.Match) {
		a.waiting = slices.DeleteFunc(a.waiting, func(u *runoff.Ticket) bool { return slices.Contains(m.Tickets, u) })
	})
	a.now = end
}

func (a *account) add(t *runoff.Ticket) {
	a.playUntil(t.Arrived)
	a.waiting = append(a.waiting, t)
	a.pool.Add(t, a.now)
}

func TestAWaitingTicketIsToldATrueReason(t *testing.T) {
	told, seeds := map[lineup.Blocker]int{}, 3000
	if testing.Short() {
		seeds = 300
	}
	for seed := range seeds {
		d := newDice(seed)
		a, tickets := randomAccount(d)
		for _, ticket := range tickets {
			a.add(ticket)
		}
		a.playUntil(a.now + time.Duration(d.IntN(2)*d.IntN(200))*time.Second)
		for _, ticket := range a.waiting {
			b := a.pool.Blocker(ticket, a.now)
			if told[b.Rule]++; !a.isTrue(ticket, b) {
				t.Errorf("seed %d: ticket %s is told %v", seed, ticket.ID, b)
			}
		}
	}
	for _, rule := range append(slices.Clone(everyBlocker[1:]), lineup.PingGap) {
		if told[rule] == 0 {
			t.Errorf("nobody was told %v", rule)
		}
	}
}

// The test above shows that each reason along the way is true.
func TestAnExpiredTicketIsToldWhatBlockedItLongest(t *testing.T) {
	const step = 5 * time.Second
	type spell struct {
		ticket  *runoff.Ticket
		blocker runoff.Blocker
	}
	spellOf := func(ticket *runoff.Ticket, b runoff.Blocker) spell { b.Have = 0; return spell{ticket, b} }
	expired := 0
	for seed := range 100 {
		a, tickets := randomAccount(newDice(seed))
		lasted, longest := map[spell]time.Duration{}, map[*runoff.Ticket]time.Duration{}
		for next := epoch; len(tickets)+len(a.waiting) > 0; next += step {
			for ; len(tickets) > 0 && tickets[0].Arrived <= next; tickets = tickets[1:] {
				a.add(tickets[0])
			}
			a.playUntil(next)
			for len(a.waiting) > 0 && a.now-a.waiting[0].Arrived >= a.rules.Timeout {
				ticket := a.waiting[0]
				if b := a.pool.LongestBlocker(ticket, a.now); lasted[spellOf(ticket, b)] < longest[ticket]-a.rules.Timeout/8 {
					t.Errorf("seed %d: ticket %s is told %v, which lasted %v against %v", seed, ticket.ID, b, lasted[spellOf(ticket, b)], longest[ticket])
				}
				a.pool.Remove(ticket)
				a.waiting, expired = a.waiting[1:], expired+1
			}
			for _, ticket := range a.waiting {
				s := spellOf(ticket, a.pool.Blocker(ticket, a.now))
				lasted[s] += step
				longest[ticket] = max(longest[ticket], lasted[s])
			}
		}
	}
	if expired < 100 {
		t.Errorf("only %d tickets expired", expired)
	}
}
