package journal

import (
	"reflect"
	"testing"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/runoff"
)

func TestAnAddendumCarriesWhatFormat1Lacks(t *testing.T) {
	match := &registry.Match{ID: "m", Attributes: []registry.Attribute{{Name: "map", Value: "dust"}}}
	want := []registry.Record{
		&registry.Queued{Ticket: "t", Also: []registry.Alternative{{Queue: "ctf", Standings: []registry.Standing{{Skill: 1500.5, League: 3}}}}},
		&registry.Proposed{Match: match},
		&registry.Dissolved{Match: "m"},
		&registry.Ended{Tickets: []registry.Stub{{ID: "s"}, {ID: "t", Queue: "koth"}}, Match: match},
		&registry.Remembered{History: runoff.History{Arrivals: []runoff.Arrival{{Seats: 1, Entries: 2, Pings: []datacenter.Ping{7}}}}},
	}
	if _, got, err := open(pageOf(header{}, want...)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnAddendumMayHaveMoreFieldsOrFewer(t *testing.T) {
	for fields, want := range map[string]string{"": "", "\x02q": "q", "\x02q\x06new": "q"} {
		_, got, err := open(pageOf(header{}, &registry.Ended{Tickets: []registry.Stub{{ID: "t"}}}, &registry.Dissolved{Match: addendumMark + fields}))
		if err != nil || len(got) != 1 || got[0].(*registry.Ended).Tickets[0].Queue != want {
			t.Errorf("%q gives %+v, %v", fields, got, err)
		}
	}
}
