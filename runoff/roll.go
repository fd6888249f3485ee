package runoff

import (
	"slices"
	"sort"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/count"
)

// A roll lists the voters that accept one datacenter. It is searched only when
// it holds enough seats for a match, and only where something has changed.
type roll struct {
	voters    []*voter // oldest first; the classic policy keeps only the counts
	seats     int
	residents int // the seats whose home this is

	change         changeSpan    // where voters have changed since the last search that failed
	searched       uint64        // the election's tick at that search
	residentChange changeSpan    // where residents have come or gone
	resume         time.Duration // anchors that arrived earlier have failed since the last voter joined
	restUntil      time.Duration
	restSeats      int // so many more must join to end its rest early
	sweep          sweep
	proposal       proposal

	changed, proposed bool // whether it is on those lists of the election
}

// A changeSpan covers the first numbers and roles of the voters who have changed. The
// zero value is empty.
type changeSpan struct {
	lo, hi   float64
	roles    uint32
	nonEmpty bool
}

func (v *voter) span() changeSpan { return changeSpan{v.profile.At[0], v.profile.At[0], v.roles, true} }

func (a *changeSpan) include(b changeSpan) {
	if !a.nonEmpty {
		*a = b
	} else if b.nonEmpty {
		a.lo, a.hi, a.roles = min(a.lo, b.lo), max(a.hi, b.hi), a.roles|b.roles
	}
}

// couldHelp reports whether a change to a roll could give an anchor a group.
func (a *changeSpan) couldHelp(anchor *voter, id datacenter.ID) bool {
	if anchor.missingRole != 0 && anchor.missingRoleAt == id && a.roles&anchor.missingRole == 0 {
		return false
	}
	return a.nonEmpty && a.lo <= anchor.window.Spans[0].Hi && anchor.window.Spans[0].Lo <= a.hi
}

// recast replaces a voter's terms and ballot, and moves it between the rolls.
func (e *election) recast(v *voter, terms terms, ballot []datacenter.ID) {
	if v.home != terms.home {
		e.addResidents(v, v.home, -v.size)
		e.addResidents(v, terms.home, v.size)
	}
	old := v.ballot
	if e.rules.Policy == Classic && len(old) == 0 && len(ballot) > 0 {
		e.byAge = e.insertByAge(e.byAge, v)
	} else if e.rules.Policy == Classic && len(old) > 0 && len(ballot) == 0 {
		e.byAge = e.without(e.byAge, v)
	}
	e.work += 10 * (len(old) + len(ballot))
	for _, id := range ballot {
		for ; len(old) > 0 && old[0] < id; old = old[1:] {
			e.leave(v, old[0])
		}
		if len(old) > 0 && old[0] == id {
			old = old[1:]
		} else {
			e.join(v, id)
		}
		e.markChanged(id, v.span())
	}
	for _, id := range old {
		e.leave(v, id)
	}
	v.terms, v.line, v.ballot = terms, terms.queuesAt(), append(v.ballot[:0], ballot...)
	v.first = count.Cheapest(v.costs, ballot, v.limit)
	e.recheck = e.rules.Policy == Classic
}

func (e *election) join(v *voter, id datacenter.ID) {
	r := &e.rolls[id]
	r.seats, r.resume, e.classic.resume = r.seats+v.size, fromTheStart, nil
	if e.rules.Policy == Runoff {
		r.voters = e.insertByAge(r.voters, v)
	}
	if r.restSeats -= v.size; r.restSeats <= 0 && r.restUntil > e.now {
		r.restUntil, e.restUntil = e.now, e.now
	}
}

func (e *election) leave(v *voter, id datacenter.ID) {
	r := &e.rolls[id]
	r.seats -= v.size
	if e.rules.Policy == Runoff {
		r.voters = e.without(r.voters, v)
		gap := v.span()
		gap.roles = 0 // a voter who leaves cannot supply a missing role
		e.markChanged(id, gap)
	}
}

// markChanged notes that the groups which a roll could form around where have changed.
func (e *election) markChanged(id datacenter.ID, where changeSpan) {
	r := &e.rolls[id]
	r.proposal.voters = r.proposal.voters[:0]
	r.change.include(where)
	if !r.changed && len(r.voters) > 0 && r.seats >= e.rules.fewest() {
		r.changed = true
		e.changed = append(e.changed, id)
	}
}

// retry makes the next searches try v as an anchor again.
func (e *election) retry(v *voter) {
	e.tick++
	e.work += 5 * len(v.ballot)
	v.relaxedAt, e.classic.resume = e.tick, nil
	for _, id := range v.ballot {
		e.markChanged(id, changeSpan{})
	}
	e.recheck = e.rules.Policy == Classic
}

// addResidents changes the number of seats waiting at a home.
func (e *election) addResidents(v *voter, home datacenter.ID, seats int) {
	if home == nowhere || e.rules.Policy == Classic {
		return
	}
	r := &e.rolls[home]
	r.residents += seats
	if !r.residentChange.nonEmpty {
		e.changedHomes = append(e.changedHomes, home)
	}
	r.residentChange.include(v.span())
}

// propagateHomeChanges marks every roll that lists a changed home's residents: the
// surplus of taking them away depends on how many they would leave behind.
// It reports whether it finished.
func (e *election) propagateHomeChanges() bool {
	for i, home := range e.changedHomes {
		r := &e.rolls[home]
		for j, v := range r.voters[e.propagated:] {
			if v.home != home || len(v.ballot) == 1 || v.takesAny {
				continue
			}
			if e.overBudget() {
				e.changedHomes, e.propagated = slices.Delete(e.changedHomes, 0, i), e.propagated+j
				return false
			}
			for _, id := range v.ballot {
				e.markChanged(id, r.residentChange)
			}
			e.work += 4 * len(v.ballot)
		}
		e.work += 2 * len(r.voters)
		r.residentChange, e.propagated = changeSpan{}, 0
	}
	e.changedHomes = e.changedHomes[:0]
	return true
}

func (e *election) insertByAge(voters []*voter, v *voter) []*voter {
	if n := len(voters); n == 0 || voters[n-1].queued.before(v.queued) {
		return append(voters, v)
	}
	i := firstFrom(voters, v.queued)
	e.work += 40 + len(voters) - i // pointers are slow to move while garbage is being collected
	return slices.Insert(voters, i, v)
}

// firstFrom returns the index of the first voter that is not before a place in the queue.
func firstFrom(voters []*voter, from queuePlace) int {
	return sort.Search(len(voters), func(i int) bool { return !voters[i].queued.before(from) })
}

func byAge(a, b *voter) int { return a.queued.compare(b.queued) }

func (e *election) without(voters []*voter, v *voter) []*voter {
	i := slices.Index(voters, v)
	e.work += 10 + len(voters)
	return slices.Delete(voters, i, i+1)
}
