package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/model"
)

const duelsByMap = `
datacenter = [{name = "west"}, {name = "east"}]
queue = [{name = "duel", team_size = 1, attributes = ["map"]}]`

// An earlier release's decoder passed values on as they were typed, so these tests go around today's.
func TestATicketThatWasStoredAsTypedStillPlays(t *testing.T) {
	var r rig
	var played []api.Match
	r.start(t, duelsByMap, 0, func(page *journal.Page) {
		for _, a := range page.Allocations {
			played = append(played, a.Match)
		}
	})
	ada := model.Member{ID: "ada", Pings: datacenter.Pings{200, 900}, Details: &model.Details{Attributes: []model.Attribute{{Name: "map", Value: "Dust\u00a0"}}}}
	if err := r.Register(model.Request{Queue: r.config.Queues[0], Version: "1\n", Members: []model.Member{ada}}, "_INBOX.ada", nil, 0); err != nil {
		t.Fatal(err)
	}
	r.store()
	r.failOver()

	for _, fields := range []string{`"player": "ada", "version": "1\n"`, `"player": "bo", "version": "1", "attributes": {"map": "dust"}`} {
		if err := r.submit("duel", "_INBOX.a", []byte(`{"pings": {"west": 20, "east": 90}, `+fields+`}`)); err != nil {
			t.Fatal(err)
		}
	}
	r.advance(10 * time.Second)
	if len(played) != 1 || played[0].Version != "1" || played[0].Attributes["map"] != "dust" {
		t.Errorf("they played %+v", played)
	}
}

func TestADrainThatWasStoredAsTypedHoldsUntilItIsUndone(t *testing.T) {
	var r rig
	r.start(t, duelsByMap, 0, func(*journal.Page) {})
	register := func() *api.Error {
		r.store()
		r.failOver()
		return r.submit("duel", "_INBOX.a", []byte(`{"player": "ada", "version": "1", "pings": {"west": 20}}`))
	}
	if _, err := r.Drain(api.DrainRequest{Drain: api.Drain{Version: "1 "}}, r.now); err != nil {
		t.Fatal(err)
	}
	if err := register(); err == nil || err.Code != api.ErrDraining {
		t.Errorf("while it is drained, got %v", err)
	}
	if left, err := r.Drain(api.DrainRequest{Drain: api.Drain{Version: "1"}, Undo: true}, r.now); err != nil || len(left.Drains) != 0 {
		t.Errorf("undoing it left %v, %v", left, err)
	}
	if err := register(); err != nil {
		t.Errorf("once it is undone, got %v", err)
	}
}

func TestARefusalNamesThePingThatWasUnmeasured(t *testing.T) {
	var r rig
	r.start(t, duelsByMap, 0, func(*journal.Page) {})
	err := r.submit("duel", "_INBOX.a", []byte(`{"player": "ada", "version": "1", "pings": {"west": 0, "east": 900}}`))
	if err == nil || err.Code != api.ErrNoDatacenter || !strings.HasSuffix(err.Message, ": west") {
		t.Errorf("got %v", err)
	}
}
