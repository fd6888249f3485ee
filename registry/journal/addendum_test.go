package journal

import (
	"reflect"
	"slices"
	"testing"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

func TestAnAddendumCarriesWhatFormat1Lacks(t *testing.T) {
	match := &registry.Match{ID: "m", Attributes: []registry.Attribute{{Name: "map", Value: "dust"}}}
	match.Bots = []api.Bot{{Team: 1, Role: "tank", Skill: new(1500.5)}, {}}
	want := []registry.Record{
		&registry.Queued{Ticket: "t", Also: []registry.Alternative{{Queue: "ctf", Strengths: []registry.Strength{{Skill: 1500.5, League: 3}}}}},
		&registry.Queued{Members: []registry.Member{{Pings: datacenter.Pings{7}, Wishes: &registry.Wishes{Sides: []int{0, 2}, NoFill: true}}}},
		&registry.Proposed{Match: match, Accepted: []string{"ada"}},
		&registry.Dissolved{Match: "m"},
		&registry.Ended{Tickets: []registry.Stub{{ID: "s"}, {ID: "t", Queue: "koth"}}, Match: match, Recall: 9},
		&registry.Recent{Ended: registry.Ended{At: 4, Tickets: []registry.Stub{{ID: "t"}}, Match: match, Recall: 9}},
		&registry.Cooled{Queue: "q", Player: "bo", At: 1, For: 2, Forgiven: 3},
		&registry.Remembered{History: runoff.History{Arrivals: []runoff.Arrival{{Seats: 1, Entries: 2, Pings: []datacenter.Ping{7}}}}},
	}
	if _, got, err := open(pageOf(header{}, want...)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnAddendumMayHaveMoreFieldsOrFewer(t *testing.T) {
	for fields, want := range map[string]string{"": "", "\x02q": "q", "\x02q\x00\x06new": "q"} {
		_, got, err := open(pageOf(header{}, &registry.Ended{Tickets: []registry.Stub{{ID: "t"}}}, &registry.Dissolved{Match: newFields + fields}))
		if err != nil || len(got) != 1 || got[0].(*registry.Ended).Tickets[0].Queue != want {
			t.Errorf("%q gives %+v, %v", fields, got, err)
		}
	}
}

func TestAPageWithAddendaHasOnlyTheKindsOfFormat1(t *testing.T) {
	c := codec.Codec{Data: pageOf(header{}, &registry.Cooled{Player: "bo"}, &registry.Ended{Recall: 1})[1:], Reading: true}
	var kinds []kind
	for k := numbered; ; codeRecord(&c, k.blank()) {
		if codec.Integer(&c, &k); k == endOfRecords {
			break
		}
		kinds = append(kinds, k)
	}
	if !slices.Equal(kinds, []kind{dissolved, ended, dissolved}) {
		t.Errorf("its kinds are %v", kinds)
	}
	if _, got, err := open(pageOf(header{}, &registry.Dissolved{Match: newRecord + "\x7e from a later release"})); err != nil || len(got) > 0 {
		t.Errorf("an unknown kind gives %+v, %v", got, err)
	}
}
