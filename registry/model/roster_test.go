package model_test

import (
	"reflect"
	"testing"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff/rules"
)

func TestASeatKeepsAllThatTheRulesAsk(t *testing.T) {
	c, err := config.Parse("caucus.toml", []byte(`datacenter = [{name = "west"}, {name = "east"}]
[[queue]]
name = "plaza"
mode = "drop-in"
max_ping_gap = 40
rule = [{same = "language", ms = 40}, {near = "level", range = 5}, {same = "map"}]`))
	if err != nil {
		t.Fatal(err)
	}
	pings := datacenter.Pings{datacenter.Unreachable, 205}
	traits := &rules.Traits{Numbers: []float64{1e-7}, Pings: pings, Choices: []rules.Choice{{Values: []string{"dust"}}, {Values: []string{"fr"}, CrossPlay: true}}}
	want := seats.Player{Player: rules.Player{ID: "ada", Traits: traits}, Role: seats.NoRole, Pings: pings}
	seat := model.SeatOf(c.Directory, c.Queues[0], &want)
	if got, err := model.PlayerOf(c.Directory, c.Queues[0], &seat); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v came back as %+v, %v", seat, got.Traits, err)
	}
	seat.Attributes["level"] = "high"
	if _, err := model.PlayerOf(c.Directory, c.Queues[0], &seat); err == nil || err.Field != "attributes.level" {
		t.Errorf("a level that is no number gives %v", err)
	}
}
