package ledger

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/model"
)

func queued(ticket string, players ...string) *Queued {
	q := &Queued{Ticket: ticket, Pool: model.PoolKey{Queue: "q", Version: "1"}}
	for _, player := range players {
		q.Members = append(q.Members, model.Member{ID: player, Pings: datacenter.Pings{10, 20}})
	}
	return q
}

func TestPlayersWhoseHashesCollideAreKeptApart(t *testing.T) {
	var a, b string
	for seen, i := map[hash]string{}, 0; b == ""; i++ { // about a million, of 2³⁹
		a = strconv.Itoa(i)
		h := name{ofPlayer, a}.hash()
		b, seen[h] = seen[h], a
	}
	for _, order := range [][]string{{a, b}, {b, a}} {
		l := New()
		l.Commit(queued("t"+a, a))
		l.Commit(queued("t"+b, b))
		for i, leaver := range order {
			for _, player := range order[i:] {
				if got := l.TicketOf(player); got == nil || got.ID() != "t"+player {
					t.Fatalf("%s is on ticket %v", player, got)
				}
				if e, _ := l.Outcome("", player); e != nil {
					t.Fatalf("%s has the outcome %v", player, e)
				}
			}
			l.Commit(&Ended{At: time.Duration(i + 1), Tickets: []TicketSummary{l.TicketOf(leaver).Summary()}})
			if l.TicketOf(leaver) != nil {
				t.Fatalf("%s is still on a ticket", leaver)
			}
		}
		for _, player := range order {
			if _, summary := l.Outcome("", player); summary.ID != "t"+player {
				t.Errorf("%s ended on ticket %q", player, summary.ID)
			}
		}
	}
}

func TestAnIndexAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	x, twin := new(index), map[hash][]uint32{}
	for n := range uint32(50_000) {
		h := hash{tag: uint32(rng.IntN(300))*0x9e3779b1 | 1}
		var got []uint32
		for number := range x.under(h) {
			got = append(got, *number)
		}
		if slices.Sort(got); !slices.Equal(got, twin[h]) {
			t.Fatalf("step %d: got %v, want %v", n, got, twin[h])
		}
		if i := rng.IntN(3); i < len(got) {
			x.remove(h, got[i])
			twin[h] = slices.Delete(got, i, i+1)
		} else {
			x.add(h, n, func(uint32) bool { return true })
			twin[h] = append(got, n)
		}
	}
}

func TestACheckpointMayBePulledWhileRecordsGoBy(t *testing.T) {
	held := func(inbox string, since time.Duration) *Held {
		return &Held{Ticket: "party", Inbox: inbox, Since: since, Until: since + time.Minute}
	}
	meanwhile := []Record{
		held("newer", 3), held("first", 4), &Ended{At: 5, Tickets: []TicketSummary{{ID: "solo", Players: []string{"cy"}}}},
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
	l.Commit(&Ended{At: 1, Match: stuck, Undelivered: true, Tickets: []TicketSummary{{ID: "t", Players: []string{"ada"}}}})
	var now time.Duration
	pass := func(d time.Duration) {
		for until := now + d; now < until; {
			now += time.Second
			l.Commit(&Ended{At: now, Tickets: []TicketSummary{{ID: now.String(), Players: []string{"bo"}}}})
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
