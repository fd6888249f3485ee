package ledger

import (
	"hash/maphash"
	"iter"
)

// Waiting returns the number of tickets that have not ended.
func (l *Ledger) Waiting() int { return len(l.tickets.byNumber) - len(l.tickets.free) }

// Ticket returns a waiting ticket, or nil.
func (l *Ledger) Ticket(id string) *Ticket { return l.tickets.byID.find(id, l.tickets.byNumber) }

// TicketOf returns the ticket on which a player waits, or nil.
func (l *Ledger) TicketOf(player string) *Ticket {
	return l.tickets.byPlayer.find(player, l.tickets.byNumber)
}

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
	byNumber       []*Ticket // nil where the number is free
	free           []int32
	byID, byPlayer names
}

func newTickets() tickets {
	return tickets{
		byID:     newNames(func(t *Ticket, id string) bool { return t.id == id }),
		byPlayer: newNames(func(t *Ticket, player string) bool { return t.index(player) >= 0 }),
	}
}

func (all *tickets) add(t *Ticket) {
	if last := len(all.free) - 1; last >= 0 {
		t.number, all.free = all.free[last], all.free[:last]
	} else {
		t.number, all.byNumber = int32(len(all.byNumber)), append(all.byNumber, nil)
	}
	all.byNumber[t.number] = t
	all.byID.add(t.id, t)
}

func (all *tickets) remove(t *Ticket) {
	all.unlistPlayers(t)
	all.byID.remove(t.id, t)
	all.byNumber[t.number], all.free = nil, append(all.free, t.number)
}

func (all *tickets) listPlayers(t *Ticket) {
	for i := range t.Size() {
		all.byPlayer.add(t.member(i).ID, t)
	}
}

func (all *tickets) unlistPlayers(t *Ticket) {
	for i := range t.Size() {
		all.byPlayer.remove(t.member(i).ID, t)
	}
}

// names finds tickets by a name that they have. Keyed by a hash of the name, it
// takes a third of the memory of a map of strings, and holds no pointers for the
// garbage collector to follow.
type names struct {
	has      func(t *Ticket, name string) bool
	seed     maphash.Seed
	numbers  map[uint32]int32
	collided map[string]*Ticket // the few whose hash was taken
}

func newNames(has func(*Ticket, string) bool) names {
	return names{has, maphash.MakeSeed(), map[uint32]int32{}, map[string]*Ticket{}}
}

func (n *names) hash(name string) uint32 { return uint32(maphash.String(n.seed, name)) }

func (n *names) find(name string, byNumber []*Ticket) *Ticket {
	if number, ok := n.numbers[n.hash(name)]; ok && n.has(byNumber[number], name) {
		return byNumber[number]
	}
	return n.collided[name]
}

func (n *names) add(name string, t *Ticket) {
	hash := n.hash(name)
	if _, taken := n.numbers[hash]; taken {
		n.collided[name] = t
	} else {
		n.numbers[hash] = t.number
	}
}

func (n *names) remove(name string, t *Ticket) {
	if n.collided[name] == t {
		delete(n.collided, name)
		return
	}
	hash := n.hash(name)
	if number, ok := n.numbers[hash]; ok && number == t.number {
		delete(n.numbers, hash)
	}
}
