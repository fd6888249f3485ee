package ledger

import "iter"

// Waiting returns the number of tickets that have not ended.
func (l *Ledger) Waiting() int { return len(l.tickets.byNumber) - len(l.tickets.free) }

// Ticket returns a waiting ticket, or nil.
func (l *Ledger) Ticket(id string) *Ticket { return l.tickets.find(name{ofTicket, id}) }

// TicketOf returns the ticket on which a player waits, or nil.
func (l *Ledger) TicketOf(player string) *Ticket { return l.tickets.find(name{ofPlayer, player}) }

// Knows reports whether a ticket is waiting or has lately ended.
func (l *Ledger) Knows(ticket string) bool {
	return l.Ticket(ticket) != nil || l.outcomes.lookUp(name{ofTicket, ticket}).exists()
}

// Numbers returns a bound on the waiting tickets' numbers.
func (l *Ledger) Numbers() int { return len(l.tickets.byNumber) }

// ByNumber returns the ticket that has a number below that bound, or nil.
func (l *Ledger) ByNumber(number int) *Ticket { return l.tickets.byNumber[number] }

// Tickets yields every ticket that waits from the start of the loop until its
// turn, and perhaps some that arrive meanwhile.
func (l *Ledger) Tickets() iter.Seq[*Ticket] {
	return func(yield func(*Ticket) bool) {
		for number := range len(l.tickets.byNumber) {
			if t := l.tickets.byNumber[number]; t != nil && !yield(t) {
				return
			}
		}
	}
}

// tickets holds the waiting tickets.
type tickets struct {
	byNumber []*Ticket // nil where the number is free
	free     []int32
	names    *index
}

func newTickets() tickets { return tickets{names: new(index)} }

func (all *tickets) find(n name) *Ticket {
	for number := range all.names.under(n.hash()) {
		if t := all.byNumber[*number]; n.of == ofTicket && t.id == n.id || n.of == ofPlayer && t.Index(n.id) >= 0 {
			return t
		}
	}
	return nil
}

func (all *tickets) add(t *Ticket) {
	if last := len(all.free) - 1; last >= 0 {
		t.number, all.free = all.free[last], all.free[:last]
	} else {
		t.number, all.byNumber = int32(len(all.byNumber)), append(all.byNumber, nil)
	}
	all.byNumber[t.number] = t
	all.list(name{ofTicket, t.id}, t)
}

func (all *tickets) remove(t *Ticket) {
	all.unlistPlayers(t)
	all.names.remove(name{ofTicket, t.id}.hash(), uint32(t.number))
	all.byNumber[t.number], all.free = nil, append(all.free, t.number)
}

func (all *tickets) list(n name, t *Ticket) {
	all.names.add(n.hash(), uint32(t.number), func(uint32) bool { return true })
}

func (all *tickets) listPlayers(t *Ticket) {
	for i := range t.Size() {
		all.list(name{ofPlayer, t.member(i).ID}, t)
	}
}

func (all *tickets) unlistPlayers(t *Ticket) {
	for i := range t.Size() {
		all.names.remove(name{ofPlayer, t.member(i).ID}.hash(), uint32(t.number))
	}
}
