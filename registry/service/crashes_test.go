package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestCrashesReachTheMetricsAndTheStatus(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, `datacenter = [{name = "west", managed = true, scaling = {min = 9}}]`+"\n"+`queue = [{name = "q", team_size = 1}]`)
	c, conn := registrytest.Client(t, r.URL), registrytest.Connect(t, r.URL)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		provider := simulated.New(simulated.Config{Versions: []string{"1"}, Ready: 9, MatchLength: time.Hour})
		stopped <- manager.Manager{Datacenter: "west", Host: "rack", Cost: 2.5, Provider: provider}.Run(ctx, conn)
	}()
	defer func() { stop(); <-stopped }()
	awaitSeries(t, r, `caucus_crashing_hosts{datacenter="west"} 0`, `caucus_resting_versions{datacenter="west"} 0`)

	crash := func(pairs ...string) {
		for _, pair := range pairs {
			var ticket api.Ticket
			registrytest.Eventually(t, "a pair has a match", func() bool {
				register(t, c, "q", player(pair+"1"))
				ticket = register(t, c, "q", player(pair+"2"))
				return ticket.Match != nil
			})
			persist(t, func(ctx context.Context) (struct{}, error) {
				return struct{}{}, c.EndAs(ctx, "west", "q", api.Ending{Match: ticket.Match.ID, How: api.Crashed})
			})
		}
	}
	crash("a", "b", "c")
	awaitSeries(t, r, `caucus_crashing_hosts{datacenter="west"} 1`)
	crash("d", "e")
	awaitSeries(t, r, `caucus_resting_versions{datacenter="west"} 1`)
	status := persist(t, c.Status)
	if len(status.Problems) != 1 || status.Problems[0].Kind != "version_crashing" || status.Datacenters[0].Hosts[0].Cost != 2.5 {
		t.Errorf("the status is %+v", status)
	}
}
