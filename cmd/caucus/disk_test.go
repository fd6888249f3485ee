//go:build linux

package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

// A limit on the size of files stands in for a full disk.
func TestALoneNodeOutlastsAFullDisk(t *testing.T) {
	for name, restart := range map[string]bool{"running": false, "restarted meanwhile": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prlimit := registrytest.Tool(t, "prlimit")
			dir := workspace(t, `datacenter = [{name = "west"}]`+"\n"+`queue = [{name = "duel", team_size = 1}]`)
			listen, web := freeAddress(), freeAddress()
			args := []string{"serve", "--name", "a", "--listen", listen, "--http", web}
			node := start(t, dir, args...)
			limit := func(bytes string) {
				execute(t, dir, prlimit, "--pid", strconv.Itoa(node.Process.Pid), "--fsize="+bytes+":")
			}
			c := registrytest.Client(t, node.url())
			register := func(player string) (api.Ticket, error) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				return c.Register(ctx, "duel", api.Registration{Player: player, Ticket: player, Version: "1", Pings: map[string]float64{"west": 20}})
			}
			registrytest.Eventually(t, "ada is queued", func() bool { _, err := register("ada"); return err == nil })

			limit("0")
			if restart {
				node.kill()
				self, err := os.Executable()
				if err != nil {
					t.Fatal(err)
				}
				node = startBinary(t, prlimit, dir, append([]string{"--fsize=0:", self}, args...)...)
			}
			registrytest.Eventually(t, "a refusal names the disk", func() bool {
				_, err := register("ada")
				return errors.Is(err, api.ErrBusy) && strings.Contains(err.Error(), "node a cannot write to its disk")
			})
			registrytest.Eventually(t, "the page shows it", func() bool {
				return slices.ContainsFunc(problems(web), func(p api.Problem) bool { return p.Kind == "disk_full" && p.Critical })
			})
			if alive, err := prober.Get("http://" + web + "/healthz"); err != nil || alive.Body.Close() != nil || alive.StatusCode != http.StatusOK || isReady(web) {
				t.Errorf("it should be alive and not ready: %v", err)
			}

			limit("unlimited")
			registrytest.Eventually(t, "bo meets ada", func() bool { ticket, _ := register("bo"); return ticket.State == api.Matched })
			registrytest.Eventually(t, "it is ready", func() bool { return isReady(web) })
		})
	}
}
