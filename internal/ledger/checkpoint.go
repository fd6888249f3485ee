package ledger

import (
	"iter"
	"slices"
)

// Checkpoint restates the ledger as records, so that the journal before them
// can go. The caller may pull a few at a time and commit others in between, if it
// stores all records in the order in which it got them: each says what is true
// when it is pulled, and the rest of the journal says what has changed since.
func (l *Ledger) Checkpoint() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		outcomes := l.outcomes.all() // later ones have records of their own
		whole := yield(&Numbered{l.numbered.Names()}) &&
			l.restateDrains(yield) &&
			restate(l.Histories(), yield) &&
			l.restateTickets(yield) &&
			restate(l.Proposals(), yield) &&
			restate(l.Reservations(), yield) &&
			restate(l.Migrations(), yield)
		if !whole {
			return
		}
		for kept := range outcomes {
			e := kept.unpack()
			e.Grace = l.outcomes.grace(kept)
			if !yield(e) {
				return
			}
		}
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

func (l *Ledger) restateDrains(yield func(Record) bool) bool {
	for _, drain := range slices.Clone(l.drains) {
		if slices.Contains(l.drains, drain) && !yield(&Drained{Drain: drain}) {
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
