package ledger

import (
	"iter"
	"maps"
	"slices"
)

// Checkpoint restates the ledger as records, so that the journal before them
// can go. The caller may pull a few at a time and commit others in between, if it
// stores all records in the order in which it got them: each says what is true
// when it is pulled, and the rest of the journal says what has changed since.
func (l *Ledger) Checkpoint() iter.Seq[Record] { return l.checkpoint(outcome.unpack) }

// PackedCheckpoint is far quicker, as it copies each outcome as it lies. Its records are good only for [Write], and until the next is committed.
func (l *Ledger) PackedCheckpoint() iter.Seq[Record] { return l.checkpoint(outcome.stillPacked) }

func (l *Ledger) checkpoint(as form) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		outcomes := l.outcomes.all() // later ones have records of their own
		undelivered := maps.Clone(l.outcomes.undelivered)
		_ = yield(&Numbered{l.Datacenters().Names()}) &&
			l.restateOutbox(yield) &&
			l.restateDrains(yield) &&
			l.restateRated(yield) &&
			l.restateUnswept(yield) &&
			l.restateHistories(yield) &&
			l.restateTickets(yield) &&
			restate(l.Proposals(), yield) &&
			restate(l.Reservations(), yield) &&
			restate(l.Migrations(), yield) &&
			l.restateCooldowns(yield) &&
			l.restateMatches(as, yield) &&
			l.restateOutcomes(outcomes, undelivered, as, yield) &&
			l.restateLostSeats(yield)
	}
}

func restate[R Record](records iter.Seq[R], yield func(Record) bool) bool {
	for record := range records {
		if !yield(record) {
			return false
		}
	}
	return true
}

func (l *Ledger) restateHistories(yield func(Record) bool) bool {
	for _, pool := range l.RememberedPools() {
		if h := l.History(pool); h != nil && !yield(h) {
			return false
		}
	}
	return true
}

func (l *Ledger) restateTickets(yield func(Record) bool) bool {
	for t := range l.Tickets() {
		if !yield(t.Record()) {
			return false
		}
		for _, h := range slices.Clone(t.Holds()) {
			if slices.Contains(t.Holds(), h) && !yield(h) {
				return false
			}
		}
	}
	return true
}

// restateOutcomes also takes the matches that were undelivered at the start, since
// one that is kept again moves out of the outcomes' reach.
func (l *Ledger) restateOutcomes(outcomes iter.Seq[outcome], owed map[string]undelivered, as form, yield func(Record) bool) bool {
	o := &l.outcomes
	restate := func(kept outcome) bool {
		e := as(kept)
		if len(owed) > 0 {
			delete(owed, string(kept.matchID()))
		}
		e.Profiles, e.Grace, e.Recall = o.profilesOf(kept), o.grace(kept), 0 // a recent match has a record of its own
		return yield(e)
	}
	for kept := range outcomes {
		if !restate(kept) {
			return false
		}
	}
	for _, match := range slices.Sorted(maps.Keys(owed)) {
		if kept := o.lookUp(name{ofMatch, match}); kept.exists() && !restate(kept) {
			return false
		}
	}
	return true
}
