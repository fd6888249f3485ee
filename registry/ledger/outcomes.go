package ledger

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
)

// outcomes remembers how tickets ended, for those whose reply was lost. A busy
// shard has millions, and almost none is ever asked for.
type outcomes struct {
	packed  packedQueue
	index   *index // nil while there are none
	tickets int
	// No outcome from this serial number on has an alias for its key, so most look-ups need not work one out.
	aliasedBefore int

	undelivered map[string]undelivered // by match

	latest time.Duration // when the last of them ended
	away   time.Duration // the total time for which the registry is known to have been unreachable
}

// undelivered is what is kept of a match only until its fleet has it.
type undelivered struct {
	serial   uint32
	profiles []Profile
}

// Outcome returns how a ticket ended or, given no ticket, how a player's latest
// did. It returns nil if that is not known.
func (l *Ledger) Outcome(ticket, player string) (*Ended, TicketSummary) {
	n := name{ofTicket, ticket}
	if ticket == "" {
		n = name{ofPlayer, player}
	}
	e := l.outcomes.read(l.outcomes.lookUp(n))
	if e == nil && ticket != "" && l.outcomes.packed.first < l.outcomes.aliasedBefore && !isAlias(ticket) {
		// If all of its players were erased, the key is free for them to start afresh.
		if e, summary := l.Outcome(keyAlias(ticket), ""); slices.ContainsFunc(summary.Players, func(id string) bool { return !isAlias(id) }) {
			return e, summary
		}
	}
	if e == nil {
		return nil, TicketSummary{}
	}
	summary := e.Tickets[slices.IndexFunc(e.Tickets, func(s TicketSummary) bool {
		return s.ID == ticket || ticket == "" && slices.Contains(s.Players, player)
	})]
	e.Reason = cmp.Or(e.Reason, l.whyUnseated(summary.ID, e.At))
	return e, summary
}

// Started returns the outcome that is a match, or nil.
func (l *Ledger) Started(match string) *Ended {
	return l.outcomes.read(l.outcomes.lookUp(name{ofMatch, match}))
}

// IsUndelivered reports whether a match's allocation has yet to be stored for its fleet.
func (l *Ledger) IsUndelivered(match string) bool {
	_, is := l.outcomes.undelivered[match]
	return is
}

// Undelivered returns every match for which that is so, oldest first.
func (l *Ledger) Undelivered() (matches []*Ended) {
	o := &l.outcomes
	for _, u := range o.undelivered {
		matches = append(matches, o.read(o.packed.get(u.serial)))
	}
	slices.SortFunc(matches, func(a, b *Ended) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Match.ID, b.Match.ID)) })
	return matches
}

// NextExpiry returns when Expire next has an outcome to forget.
func (l *Ledger) NextExpiry() time.Duration { return l.outcomes.nextForgotten() }

// Expire forgets at most so many of the outcomes that have been kept long enough.
// A match whose fleet has not been told goes to the back, and is kept as long again.
func (l *Ledger) Expire(now time.Duration, most int) {
	o := &l.outcomes
	defer l.forgetLostSeats(most)
	for ; most > 0 && o.nextForgotten() <= now; most-- {
		oldest := o.packed.oldest()
		if !oldest.undelivered {
			o.forgetOldest()
			continue
		}
		e := o.read(oldest)
		e.Grace = now - e.At
		o.deliver(e.Match.ID)
		o.forgetOldest()
		o.keep(e)
	}
}

// WasAway keeps every outcome for so much longer, since nobody could ask for it.
func (l *Ledger) WasAway(d time.Duration) { l.outcomes.away += d }

// add returns none if the outcome is here already.
func (o *outcomes) add(e *Ended) outcome {
	// Only a checkpoint restates outcomes, which may be here already or be older than ones that are.
	restated := e.At <= o.latest
	if restated && o.endedSince(name{ofTicket, e.Tickets[0].ID}, e.At) {
		return outcome{}
	}
	o.latest = max(o.latest, e.At)
	return o.keep(e)
}

func (o *outcomes) keep(e *Ended) outcome {
	serial := o.packed.push(e, o.away-e.Grace)
	o.tickets += len(e.Tickets)
	if e.Undelivered {
		o.deliver(e.Match.ID) // an earlier copy of it need not be kept again
		o.undelivered[e.Match.ID] = undelivered{serial, e.Profiles}
	}
	if o.index == nil {
		o.index = new(index)
	}
	if e.Match != nil && !e.Match.Running {
		o.list(name{ofMatch, e.Match.ID}, serial)
	}
	for _, summary := range e.Tickets {
		o.list(name{ofTicket, summary.ID}, serial)
		if isAlias(summary.ID) {
			o.aliasedBefore = o.packed.end
		}
		for _, id := range summary.Players {
			if player := (name{ofPlayer, id}); e.At == o.latest || !o.endedSince(player, e.At) {
				o.list(player, serial)
			}
		}
	}
	return o.packed.get(serial)
}

func (o *outcomes) deliver(match string) {
	if u, ok := o.undelivered[match]; ok {
		o.packed.get(u.serial).undelivered = false
		delete(o.undelivered, match)
	}
}

func (o *outcomes) endedSince(n name, at time.Duration) bool {
	known := o.lookUp(n)
	return known.exists() && known.at >= at
}

// list gives a name to an outcome, in place of any earlier one. Those that are forgotten stay listed until the index needs their room.
func (o *outcomes) list(n name, serial uint32) {
	h := n.hash()
	for listed := range o.index.under(h) {
		if o.packed.get(*listed).has(n) {
			*listed = serial
			return
		}
	}
	o.index.add(h, serial, o.packed.holds)
}

func (o *outcomes) lookUp(n name) outcome {
	if o.index == nil {
		return outcome{}
	}
	for serial := range o.index.under(n.hash()) {
		if kept := o.packed.get(*serial); kept.has(n) {
			return kept
		}
	}
	return outcome{}
}

// read returns nil for no outcome.
func (o *outcomes) read(kept outcome) *Ended {
	if !kept.exists() {
		return nil
	}
	e := kept.unpack()
	e.Profiles = o.profilesOf(kept)
	return e
}

func (o *outcomes) profilesOf(kept outcome) []Profile {
	if !kept.undelivered {
		return nil
	}
	return o.undelivered[string(kept.matchID())].profiles
}

// all yields the outcomes that there are now, passing over any that are forgotten meanwhile.
func (o *outcomes) all() iter.Seq[outcome] {
	end := o.packed.end
	return func(yield func(outcome) bool) {
		for serial := o.packed.first; serial < end; serial = max(serial+1, o.packed.first) {
			if !yield(o.packed.get(uint32(serial))) {
				return
			}
		}
	}
}

// nextForgotten returns when the first outcome may go.
func (o *outcomes) nextForgotten() time.Duration {
	oldest := o.packed.oldest()
	if !oldest.exists() {
		return alarm.Never
	}
	return oldest.at + o.grace(oldest) + api.OutcomeKept
}

func (o *outcomes) grace(kept outcome) time.Duration { return o.away - kept.away }

func (o *outcomes) forgetOldest() {
	o.tickets -= int(o.packed.oldest().tickets)
	o.packed.dropOldest()
	if o.packed.len() == 0 {
		o.index = nil
	}
}
