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

	change    patch         // where voters have changed since the last search that failed
	searched  uint64        // the floor's tick at that search
	stir      patch         // where residents have come or gone
	resume    time.Duration // anchors that arrived earlier have failed since the last voter joined
	restUntil time.Duration
	proposal  proposal
	blocker   lineup.Blocker // what stopped the last search

	changed, proposed bool // whether it is on those lists of the floor's
}

// A patch is a stretch of the skill ladder, and the roles on offer there. The
// zero value is empty.
type patch struct {
	lo, hi float64
	roles  uint32
	any    bool
}

func (v *voter) spot() patch { return patch{v.skill, v.skill, v.roles, true} }

func (a *patch) cover(b patch) {
	if !a.any {
		*a = b
	} else if b.any {
		a.lo, a.hi, a.roles = min(a.lo, b.lo), max(a.hi, b.hi), a.roles|b.roles
	}
}

// helps reports whether a change to a roll could give an anchor a group.
func (a *patch) helps(anchor *voter, id datacenter.ID) bool {
	if anchor.lacks != 0 && anchor.lacksAt == id && a.roles&anchor.lacks == 0 {
		return false
	}
	return a.any && a.lo <= anchor.window.MaxSkill && anchor.window.MinSkill <= a.hi
}

func (p *Pool) join(v *voter, id datacenter.ID) {
	r := &p.rolls[id]
	r.seats, r.resume = r.seats+v.size, fromTheStart
	if p.rules.Policy == Runoff {
		r.voters = insertByAge(r.voters, v)
	}
}

func (p *Pool) leave(v *voter, id datacenter.ID) {
	r := &p.rolls[id]
	r.seats -= v.size
	if p.rules.Policy == Runoff {
		r.voters = without(r.voters, v)
		gap := v.spot()
		gap.roles = 0 // its going fills no role
		p.touch(id, gap)
	}
}

// touch notes that the groups which a roll could form around where have changed.
func (p *Pool) touch(id datacenter.ID, where patch) {
	r := &p.rolls[id]
	r.proposal.voters = r.proposal.voters[:0]
	r.change.cover(where)
	if !r.changed && len(r.voters) > 0 && r.seats >= p.rules.fewest() {
		r.changed = true
		p.changed = append(p.changed, id)
	}
}

// retry has v tried again as an anchor.
func (p *Pool) retry(v *voter) {
	p.tick++
	v.widened = p.tick
	for _, id := range v.ballot {
		p.touch(id, patch{})
	}
	p.recheck = p.rules.Policy == Classic
}

// reside changes the number of seats waiting at a home.
func (p *Pool) reside(v *voter, home datacenter.ID, seats int) {
	if home == nowhere || p.rules.Policy == Classic {
		return
	}
	r := &p.rolls[home]
	r.residents += seats
	if !r.stir.any {
		p.stirred = append(p.stirred, home)
	}
	r.stir.cover(v.spot())
}

// spreadStirs touches every roll on which a stirred home has voters: what it is
// worth to take them away depends on how many they would leave behind.
func (p *Pool) spreadStirs() {
	for _, home := range p.stirred {
		r := &p.rolls[home]
		for _, v := range r.voters {
			if v.home == home && len(v.ballot) > 1 && !v.open {
				for _, id := range v.ballot {
					p.touch(id, r.stir)
				}
			}
		}
		r.stir = patch{}
	}
	p.stirred = p.stirred[:0]
}

func insertByAge(voters []*voter, v *voter) []*voter {
	if n := len(voters); n == 0 || voters[n-1].before(v.Ticket) {
		return append(voters, v)
	}
	i, _ := slices.BinarySearchFunc(voters, v, byAge)
	return slices.Insert(voters, i, v)
}

func byAge(a, b *voter) int {
	if a == b {
		return 0
	} else if a.before(b.Ticket) {
		return -1
	}
	return 1
}

func without(voters []*voter, v *voter) []*voter {
	i := slices.Index(voters, v)
	return slices.Delete(voters, i, i+1)
}
