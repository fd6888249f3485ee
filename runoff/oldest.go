package runoff

import "container/heap"

// byHead is a heap of every lane, by the arrival of its head. Heads leave all the
// time and the oldest is seldom asked for, so a lane's entry is allowed to lag.
type byHead []*lane

func (h byHead) Len() int           { return len(h) }
func (h byHead) Less(i, j int) bool { return h[i].since.before(h[j].since) }

func (h byHead) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].rank, h[j].rank = int32(i), int32(j)
}

func (h *byHead) Push(x any) {
	l := x.(*lane)
	l.rank = int32(len(*h))
	*h = append(*h, l)
}

func (h *byHead) Pop() any {
	l := (*h)[len(*h)-1]
	*h = unplace(*h, l.rank)
	return l
}

func (h *byHead) update(l *lane) {
	l.since = l.head.turn()
	heap.Fix(h, int(l.rank))
}

// Oldest returns the ticket that has waited longest, or nil.
func (p *Pool) Oldest() *Ticket {
	for h := &p.backlog.byHead; len(*h) > 0; h.update((*h)[0]) {
		if l := (*h)[0]; l.since == l.head.turn() {
			return l.head
		}
	}
	return nil
}
