package journal

import (
	"reflect"
	"slices"
	"testing"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

func TestAnAddendumCarriesWhatFormat1Lacks(t *testing.T) {
	match := &model.Match{ID: "m", Attributes: []model.Attribute{{Name: "map", Value: "dust"}}}
	match.Bots = []api.Bot{{Team: 1, Role: "tank", Skill: new(1500.5)}, {}}
	want := []ledger.Record{
		&ledger.Queued{Ticket: "t", Also: []model.Alternative{{Queue: "ctf", Strengths: []model.Strength{{Skill: 1500.5, League: 3}}}}},
		&ledger.Queued{Members: []model.Member{{Pings: datacenter.Pings{7}, Details: &model.Details{Sides: []int{0, 2}, NoFill: true}}}},
		&ledger.Proposed{Match: match, Accepted: []string{"ada"}},
		&ledger.Dissolved{Match: "m"},
		&ledger.Ended{Tickets: []ledger.TicketSummary{{ID: "s"}, {ID: "t", Queue: "koth"}}, Match: match, Recall: 9},
		&ledger.Recent{Ended: ledger.Ended{At: 4, Tickets: []ledger.TicketSummary{{ID: "t"}}, Match: match, Recall: 9}},
		&ledger.Cooldown{Queue: "q", Player: "bo", At: 1, For: 2, Forgiven: 3},
		&ledger.Remembered{History: runoff.History{Arrivals: []runoff.Arrival{{Seats: 1, Entries: 2, Pings: []datacenter.Ping{7}}}}},
	}
	if _, got, err := open(pageOf(header{}, want...)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnAddendumMayHaveMoreFieldsOrFewer(t *testing.T) {
	for fields, want := range map[string]string{"": "", "\x02q": "q", "\x02q\x00\x06new": "q"} {
		_, got, err := open(pageOf(header{}, &ledger.Ended{Tickets: []ledger.TicketSummary{{ID: "t"}}}, &ledger.Dissolved{Match: newFields + fields}))
		if err != nil || len(got) != 1 || got[0].(*ledger.Ended).Tickets[0].Queue != want {
			t.Errorf("%q gives %+v, %v", fields, got, err)
		}
	}
}

func TestAPageWithAddendaHasOnlyTheKindsOfFormat1(t *testing.T) {
	c := codec.Codec{Data: pageOf(header{}, &ledger.Cooldown{Player: "bo"}, &ledger.Ended{Recall: 1})[1:], Reading: true}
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
	if _, got, err := open(pageOf(header{}, &ledger.Dissolved{Match: newRecord + "\x7e from a later release"})); err != nil || len(got) > 0 {
		t.Errorf("an unknown kind gives %+v, %v", got, err)
	}
}
