package runoff

import (
	"iter"

	"github.com/caucus/caucus/datacenter"
)

// Home returns the datacenter toward whose [Load] a waiting ticket counts.
func (t *Ticket) Home() datacenter.ID { return t.demands }

// Tickets yields every waiting ticket, in no particular order.
func (p *Pool) Tickets() iter.Seq[*Ticket] {
	return func(yield func(*Ticket) bool) {
		for _, l := range p.backlog.lanes {
			for t := l.head; t != nil; t = t.next {
				if !yield(t) {
					return
				}
			}
		}
	}
}
