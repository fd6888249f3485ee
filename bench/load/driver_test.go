package load

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/bench/world"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

// A run may outlast the registry's memory of outcomes, so it cannot leave them all until its end.
func TestALongRunAsksForOutcomesAsItGoes(t *testing.T) {
	url := registrytest.Start(t, `datacenter = [{name = "west"}]
queue = [{name = "huge", teams = 2, team_size = 100}]`).URL
	conn := registrytest.Connect(t, url)
	sent := make(chan *nats.Msg, 1000)
	for _, subject := range []string{api.Register.For("huge"), api.Cancel.For("huge")} {
		if _, err := conn.ChanSubscribe(subject, sent); err != nil {
			t.Fatal(err)
		}
	}

	oneCity := world.New([]string{"west"}, []world.City{{Name: "west", Weight: 1, Pings: []float64{10}}})
	l := &Load{Crowd: Crowd{World: oneCity, Version: "1"}, Run: "run", Queue: "huge", Conns: []*nats.Conn{conn}, Rate: 100, Duration: time.Second}
	d := &driver{Load: l, subject: api.Register.For(l.Queue), audit: audit{run: l.Run}, recallAfter: 50 * time.Millisecond}
	result, err := d.drive(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	var subjects []string
	for len(sent) > 0 {
		subjects = append(subjects, (<-sent).Subject)
	}
	if first := slices.Index(subjects, api.Cancel.For("huge")); first != 6 {
		t.Errorf("the first cancel followed %d registrations, not 6", first)
	}
	if answered := d.answered.Load(); answered != int64(result.Tickets) {
		t.Errorf("%d answers were counted for %d tickets", answered, result.Tickets)
	}
}
