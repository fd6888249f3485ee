package service_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestStatusOfMoreFleetsThanAMessageHolds(t *testing.T) {
	t.Parallel()
	const datacenters, versions = 24, 250
	toml, report := "[[queue]]\nname = 'q'\n", api.Capacity{}
	for i := range datacenters {
		toml += fmt.Sprintf("[[datacenter]]\nname = 'dc%d'\nmanaged = true\n", i)
	}
	for i := range versions {
		report.Versions = append(report.Versions, api.Servers{Version: fmt.Sprint(i, strings.Repeat("v", 120)), Ready: 1})
	}
	data, _ := json.Marshal(report)
	url := registrytest.Start(t, toml).URL
	conn, c := registrytest.Connect(t, url), registrytest.Client(t, url)
	registrytest.Eventually(t, "status has every server", func() bool {
		for i := range datacenters {
			if err := conn.Publish(api.Capacities.For(fmt.Sprint("dc", i)), data); err != nil {
				t.Fatal(err)
			}
		}
		all := persist(t, c.Status).Datacenters
		return len(all) == datacenters && !slices.ContainsFunc(all, func(d api.DatacenterStatus) bool {
			return len(d.Fleet) != 1 || d.Fleet[0].Ready != versions
		})
	})
}
