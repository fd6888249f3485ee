package registry

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Checkpoint restates the ledger as records, so that the journal before them
// can go. The caller may pull a few at a time and go on using the registry in
// between, if it journals all records in the order in which it got them: each
// says what is true when it is pulled, and the rest of the journal says what
// has changed since.
func (r *Registry) Checkpoint() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		l := r.ledger
		var (
			drains    = slices.Clone(l.drains)
			pools     = slices.SortedFunc(maps.Keys(l.histories), PoolKey.compare)
			tickets   = slices.Clone(r.ticketAlarms)
			proposals = slices.Sorted(maps.Keys(l.proposals))
			outcomes  = l.outcomes.all()
		)
		if !yield(&Numbered{l.numbered.Names()}) {
			return
		}
		for _, drain := range drains {
			if slices.Contains(l.drains, drain) && !yield(&Drained{Drain: drain}) {
				return
			}
		}
		for _, key := range pools {
			if !yield(&Remembered{key, l.histories[key]}) {
				return
			}
		}
		for _, t := range tickets {
			if l.tickets[t.ID] == t && !r.restate(t, yield) {
				return
			}
		}
		for _, id := range proposals {
			if p := l.proposals[id]; p != nil && !yield(&p.Proposed) {
				return
			}
		}
		if !l.restateRunning(yield) {
			return
		}
		for kept := range outcomes {
			e := kept.unpack()
			if e.Grace = l.outcomes.grace(kept); !yield(e) {
				return
			}
		}
	}
}

func (r *Registry) restate(t *ticket, yield func(Record) bool) bool {
	records := []Record{t.record()}
	for h := t.holds; h != nil; h = h.older {
		records = append(records, &Held{Ticket: t.ID, Inbox: h.inbox, Since: r.now, Until: h.until})
	}
	return !slices.ContainsFunc(records, func(record Record) bool { return !yield(record) })
}

func (k PoolKey) compare(other PoolKey) int {
	return cmp.Or(cmp.Compare(k.Queue, other.Queue), cmp.Compare(k.Version, other.Version))
}
