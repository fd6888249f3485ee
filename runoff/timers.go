package runoff

import "time"

// timers is a heap of every voter, by when its review is due.
type timers []*voter

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].due < t[j].due }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer, t[j].timer = i, j
}

func (t *timers) Push(x any) {
	v := x.(*voter)
	v.timer = len(*t)
	*t = append(*t, v)
}

func (t *timers) Pop() any {
	v := (*t)[len(*t)-1]
	*t = unplace(*t, int32(v.timer))
	return v
}

func (t timers) next() time.Duration {
	if len(t) == 0 {
		return Never
	}
	return t[0].due
}

// reviewDue reviews the voters whose time has come, and reports whether it finished.
func (p *Pool) reviewDue() bool {
	for p.floor != nil && p.timers.next() <= p.now {
		if p.tired() {
			return false
		}
		p.review(p.timers[0])
	}
	return true
}

// reviewAll makes every voter due now, which leaves the heap in order.
func (p *Pool) reviewAll() {
	if p.floor == nil {
		return
	}
	for _, v := range p.timers {
		v.due = min(v.due, p.now)
	}
}
