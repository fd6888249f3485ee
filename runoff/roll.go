package runoff

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// A roll lists the voters that accept one datacenter. It is searched only when
// it holds enough seats for a match, and only where something has changed.
type roll struct {
	voters    []*voter // oldest first; the classic policy keeps only the counts
	seats     int
	residents int // the seats whose home this is

	change         changeSpan    // where voters have changed since the last search that failed
	searched       uint64        // the pool's tick at that search
	residentChange changeSpan    // where residents have come or gone
	resume         time.Duration // anchors that arrived earlier have failed since the last voter joined
	restUntil      time.Duration
	sweep          sweep
	proposal       proposal
	blocker        lineup.Blocker // what stopped the last search

	changed, proposed bool // whether it is on those lists of the voterIndex
}

// A changeSpan covers the skills and roles of the voters who have changed. The
// zero value is empty.
type changeSpan struct {
	lo, hi   float64
	roles    uint32
	nonEmpty bool
}

func (v *voter) span() changeSpan { return changeSpan{v.skill, v.skill, v.roles, true} }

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
	return a.nonEmpty && a.lo <= anchor.window.MaxSkill && anchor.window.MinSkill <= a.hi
}

func (p *Pool) join(v *voter, id datacenter.ID) {
	r := &p.rolls[id]
	r.seats, r.resume = r.seats+v.size, fromTheStart
	if p.rules.Policy == Runoff {
		r.voters = p.insertByAge(r.voters, v)
	}
}

func (p *Pool) leave(v *voter, id datacenter.ID) {
	r := &p.rolls[id]
	r.seats -= v.size
	if p.rules.Policy == Runoff {
		r.voters = p.without(r.voters, v)
		gap := v.span()
		gap.roles = 0 // a voter who leaves cannot supply a missing role
		p.markChanged(id, gap)
	}
}

// markChanged notes that the groups which a roll could form around where have changed.
func (p *Pool) markChanged(id datacenter.ID, where changeSpan) {
	r := &p.rolls[id]
	r.proposal.voters = r.proposal.voters[:0]
	r.change.include(where)
	if !r.changed && len(r.voters) > 0 && r.seats >= p.rules.fewest() {
		r.changed = true
		p.changed = append(p.changed, id)
	}
}

// retry makes the next searches try v as an anchor again.
func (p *Pool) retry(v *voter) {
	p.tick++
	p.work += 5 * len(v.ballot)
	v.relaxedAt = p.tick
	for _, id := range v.ballot {
		p.markChanged(id, changeSpan{})
	}
	p.recheck = p.rules.Policy == Classic
}

// addResidents changes the number of seats waiting at a home.
func (p *Pool) addResidents(v *voter, home datacenter.ID, seats int) {
	if home == nowhere || p.rules.Policy == Classic {
		return
	}
	r := &p.rolls[home]
	r.residents += seats
	if !r.residentChange.nonEmpty {
		p.changedHomes = append(p.changedHomes, home)
	}
	r.residentChange.include(v.span())
}

// propagateHomeChanges marks every roll that lists a changed home's residents: the
// surplus of taking them away depends on how many they would leave behind.
// It reports whether it finished.
func (p *Pool) propagateHomeChanges() bool {
	for i, home := range p.changedHomes {
		r := &p.rolls[home]
		for j, v := range r.voters[p.propagated:] {
			if v.home != home || len(v.ballot) == 1 || v.takesAny {
				continue
			}
			if p.overBudget() {
				p.changedHomes, p.propagated = slices.Delete(p.changedHomes, 0, i), p.propagated+j
				return false
			}
			for _, id := range v.ballot {
				p.markChanged(id, r.residentChange)
			}
			p.work += 4 * len(v.ballot)
		}
		p.work += 2 * len(r.voters)
		r.residentChange, p.propagated = changeSpan{}, 0
	}
	p.changedHomes = p.changedHomes[:0]
	return true
}

func (p *Pool) insertByAge(voters []*voter, v *voter) []*voter {
	if n := len(voters); n == 0 || voters[n-1].queued.before(v.queued) {
		return append(voters, v)
	}
	i, _ := slices.BinarySearchFunc(voters, v, byAge)
	p.work += 40 + len(voters) - i // pointers are slow to move while garbage is being collected
	return slices.Insert(voters, i, v)
}

func byAge(a, b *voter) int {
	if a == b {
		return 0
	} else if a.queued.before(b.queued) {
		return -1
	}
	return 1
}

func (p *Pool) without(voters []*voter, v *voter) []*voter {
	i := slices.Index(voters, v)
	p.work += 10 + len(voters)
	return slices.Delete(voters, i, i+1)
}
