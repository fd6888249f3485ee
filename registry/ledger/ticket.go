package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/model"
)

// A Ticket is a player or a party that has not yet ended. There may be millions,
// so the usual one, a lone player without details, is a single small object.
type Ticket struct {
	id      string
	origin  unique.Handle[origin]
	arrived time.Duration

	// The first member.
	player string
	skill  float64
	pings  datacenter.Pings

	extra    *extra // nil if it would be empty
	number   int32
	credit   int32 // milliseconds
	readyIn  int32 // likewise
	attempts uint8
	unnamed  bool
}

// An origin is what many tickets have in common.
type origin struct {
	pool      model.PoolKey
	numbering *numbering
}

type extra struct {
	members []model.Member // nil for a lone player without details
	also    []model.Alternative
	holds   []*Held // oldest first
}

// ID returns the ticket's id.
func (t *Ticket) ID() string { return t.id }

// Number is small, and no other waiting ticket has it. It lets a leader keep
// what it knows of each ticket in a slice.
func (t *Ticket) Number() int { return int(t.number) }

// Pool returns the queue and the version that the ticket asked for.
func (t *Ticket) Pool() model.PoolKey { return t.origin.Value().pool }

// Arrived returns when the ticket was first registered.
func (t *Ticket) Arrived() time.Duration { return t.arrived }

// Ready returns when its players first wanted to play, or will.
func (t *Ticket) Ready() time.Duration { return t.arrived + time.Duration(t.readyIn)*time.Millisecond }

// IsEarly reports whether that is yet to come.
func (t *Ticket) IsEarly(now time.Duration) bool { return t.readyIn > 0 && now < t.Ready() }

// Credit returns the waiting that it was given on arrival.
func (t *Ticket) Credit() time.Duration { return time.Duration(t.credit) * time.Millisecond }

// Since returns when it counts as having begun to wait.
func (t *Ticket) Since() time.Duration { return t.Ready() - t.Credit() }

// Waited returns how long it has waited, with its credit. That begins once it is ready.
func (t *Ticket) Waited(now time.Duration) time.Duration { return max(now, t.Ready()) - t.Since() }

// Size returns the number of its members.
func (t *Ticket) Size() int {
	if t.extra == nil {
		return 1
	}
	return max(1, len(t.extra.members))
}

func (t *Ticket) member(i int) model.Member {
	if t.extra == nil || t.extra.members == nil {
		return model.Member{ID: t.player, Skill: t.skill, Pings: t.pings}
	}
	return t.extra.members[i]
}

// Member returns one of the ticket's players.
func (t *Ticket) Member(player string) model.Member { return t.MemberAt(t.Index(player)) }

// MemberAt returns one by its place, counted from 0.
func (t *Ticket) MemberAt(i int) model.Member {
	t.renumber()
	return t.member(i)
}

// Unnamed reports whether its players gave it no key.
func (t *Ticket) Unnamed() bool { return t.unnamed }

// Player returns the id of a member, counted from 0.
func (t *Ticket) Player(i int) string { return t.member(i).ID }

// Index undoes [Ticket.Player], or returns -1.
func (t *Ticket) Index(player string) int {
	if t.player == player {
		return 0
	}
	for i := 1; i < t.Size(); i++ {
		if t.extra.members[i].ID == player {
			return i
		}
	}
	return -1
}

// Members returns a copy of the ticket's members.
func (t *Ticket) Members() []model.Member {
	t.renumber()
	return t.copyMembers()
}

func (t *Ticket) copyMembers() []model.Member {
	members := make([]model.Member, t.Size())
	for i := range members {
		members[i] = t.member(i)
	}
	return members
}

func (t *Ticket) setMembers(members []model.Member) {
	t.player, t.skill, t.pings = members[0].ID, members[0].Skill, members[0].Pings
	if len(members) > 1 || members[0].Details != nil || t.extra != nil {
		t.edit().members = members
	}
}

// edit returns the ticket's extra, to be filled in.
func (t *Ticket) edit() *extra {
	if t.extra == nil {
		t.extra = new(extra)
	}
	return t.extra
}

// Also returns the other queues that the ticket would play in.
func (t *Ticket) Also() []model.Alternative {
	if t.extra == nil {
		return nil
	}
	return t.extra.also
}

// IsIn reports whether a queue is the ticket's own, or one of those.
func (t *Ticket) IsIn(queue string) bool {
	return strings.EqualFold(queue, t.Pool().Queue) || slices.ContainsFunc(t.Also(), func(a model.Alternative) bool { return strings.EqualFold(queue, a.Queue) })
}

// Record returns a new record that would create the ticket as it now is.
func (t *Ticket) Record() *Queued {
	return &Queued{
		Ticket: t.id, Pool: t.Pool(), Arrived: t.arrived, ReadyIn: t.Ready() - t.arrived, Members: t.Members(), Also: t.Also(),
		Attempts: int(t.attempts), Credit: t.Credit(), Unnamed: t.unnamed,
	}
}

// Summary returns what is kept of the ticket once it has ended.
func (t *Ticket) Summary() TicketSummary {
	players := make([]string, t.Size())
	for i := range players {
		players[i] = t.member(i).ID
	}
	return TicketSummary{ID: t.id, Arrived: t.Ready(), Credit: t.Credit(), Players: players}
}

// MaxHolds lets every member wait on the ticket, each with a retry or two.
func (t *Ticket) MaxHolds() int { return 2 + 2*t.Size() }

// Holds returns the requests that may still be waiting on the ticket, oldest first.
func (t *Ticket) Holds() []*Held {
	if t.extra == nil {
		return nil
	}
	return t.extra.holds
}

// hold adds a request, and drops those that it shows to be over. No record says
// that one was answered: it was if it was repeated, if its time ran out, or to make room.
func (t *Ticket) hold(h *Held) {
	if len(t.edit().holds) == 0 {
		t.extra.holds = []*Held{h}
		return
	}
	if slices.ContainsFunc(t.Holds(), func(old *Held) bool { return *old == *h }) {
		return
	}
	holds := append(slices.DeleteFunc(t.extra.holds, func(old *Held) bool { return old.Inbox == h.Inbox }), h)
	// A checkpoint may restate an old request after a newer one has been stored.
	slices.SortStableFunc(holds, func(a, b *Held) int { return cmp.Compare(a.Since, b.Since) })
	latest := holds[len(holds)-1]
	holds = slices.DeleteFunc(holds, func(old *Held) bool { return old != latest && old.Until <= latest.Since })
	t.extra.holds = holds[max(0, len(holds)-t.MaxHolds()):]
}
