package ledger

import (
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/model"
)

func queued(ticket string, players ...string) *Queued {
	q := &Queued{Ticket: ticket, Pool: model.PoolKey{Queue: "q", Version: "1"}}
	for _, player := range players {
		q.Members = append(q.Members, model.Member{ID: player, Pings: datacenter.Pings{10, 20}})
	}
	return q
}

func TestTicketsWhoseHashesCollideAreKeptApart(t *testing.T) {
	l := New()
	var a, b string
	for seen, i := map[uint32]string{}, 0; b == ""; i++ {
		a = strconv.Itoa(i)
		hash := l.tickets.byPlayer.hash(a)
		b, seen[hash] = seen[hash], a
	}
	for _, order := range [][]string{{a, b}, {b, a}} {
		l.Commit(queued("t"+a, a))
		l.Commit(queued("t"+b, b))
		for i, leaver := range order {
			for _, player := range order[i:] {
				if got := l.TicketOf(player); got == nil || got.ID() != "t"+player {
					t.Fatalf("%s is on ticket %v", player, got)
				}
			}
			l.Commit(&Ended{Tickets: []Stub{l.TicketOf(leaver).Stub()}})
			if l.TicketOf(leaver) != nil {
				t.Fatalf("%s is still on a ticket", leaver)
			}
		}
	}
}

func TestACheckpointMayBePulledWhileRecordsGoBy(t *testing.T) {
	held := func(inbox string, since time.Duration) *Held {
		return &Held{Ticket: "party", Inbox: inbox, Since: since, Until: since + time.Minute}
	}
	meanwhile := []Record{
		held("newer", 3), held("first", 4), &Ended{At: 5, Tickets: []Stub{{ID: "solo", Players: []string{"cy"}}}},
		queued("late", "cy"), &Numbered{[]string{"east", "north"}},
	}
	for pause := range 6 {
		leader, standby := New(), New()
		for _, record := range []Record{&Numbered{[]string{"west", "east"}}, queued("party", "ada", "bo"), held("first", 1), held("second", 2), queued("solo", "cy")} {
			leader.Commit(record)
		}
		pulled, later := 0, meanwhile
		catchUp := func() {
			for _, record := range later {
				leader.Commit(record)
			}
			standby.Apply(0, later)
			later = nil
		}
		for record := range leader.Checkpoint() {
			standby.Apply(0, []Record{record})
			if pulled++; pulled > pause {
				catchUp()
			}
		}
		catchUp()

		for _, id := range []string{"party", "late"} {
			got, want := standby.Ticket(id), leader.Ticket(id)
			if !reflect.DeepEqual(got.Record(), want.Record()) || !slices.Equal(got.Holds(), want.Holds()) {
				t.Errorf("after %d records: the standby has %+v %v, and the leader %+v %v", pause, got.Record(), got.Holds(), want.Record(), want.Holds())
			}
		}
		if standby.Waiting() != 2 || standby.TicketOf("cy").ID() != "late" {
			t.Errorf("after %d records: the standby has %d tickets", pause, standby.Waiting())
		}
	}
}

func TestAnUndeliveredMatchIsKeptAndHoldsUpNoOtherOutcome(t *testing.T) {
	l := New()
	stuck := &model.Match{ID: "m", Teams: [][]model.Seat{{{Player: "ada"}}}}
	l.Commit(&Ended{At: 1, Match: stuck, Undelivered: true, Tickets: []Stub{{ID: "t", Players: []string{"ada"}}}})
	var now time.Duration
	pass := func(d time.Duration) {
		for until := now + d; now < until; {
			now += time.Second
			l.Commit(&Ended{At: now, Tickets: []Stub{{ID: now.String(), Players: []string{"bo"}}}})
			l.Expire(now, 10)
		}
	}
	pass(time.Hour)
	if e, _ := l.Outcome("", "ada"); e == nil || !l.Knows("t") || l.Size() > 125 {
		t.Fatalf("after an hour its outcome is %v, among %d", e, l.Size())
	}

	standby, slow := New(), true
	for record := range l.Checkpoint() {
		standby.Apply(0, []Record{record})
		if slow {
			pass(3 * time.Minute) // in which it is kept again
			slow = false
		}
	}
	if got := standby.Undelivered(); len(got) != 1 || !reflect.DeepEqual(got[0].Match, stuck) {
		t.Errorf("a checkpoint has %v undelivered", got)
	}

	l.Commit(&Delivered{"m"})
	if pass(3 * time.Minute); l.Knows("t") {
		t.Error("it is still kept after it was delivered")
	}
}
