package agones_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/caucus/caucus/fleet/agones"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestNewCertificatesShowAsAProblemUntilTheirFilesAreReplaced(t *testing.T) {
	const name = "allocator.example.com"
	for _, trust := range []string{"pin", "authority"} {
		t.Run(trust, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, "READY", "READY")
			c.listen(name)
			trusted := c.config.PinFile
			if trust == "authority" {
				c.config.PinFile, c.config.CAFile, c.config.ServerName = "", trusted, name
			}
			p := must(agones.New(c.config))
			c.autoscale(p)
			must(p.Allocate(t.Context(), roster("before")))
			replace := func(old, with string) {
				if err := os.Rename(with, old); err != nil {
					t.Fatal(err)
				}
			}

			ownCert, certFile, keyFile := c.upgrade(name)
			var running sync.WaitGroup
			running.Go(func() { p.Run(t.Context()) })
			t.Cleanup(running.Wait)
			registrytest.Eventually(t, "it is a problem, with no match to find that out", func() bool { return strings.Contains(p.Problem(), "certificate") })
			c.autoscale(p)
			wantServers(t, p, api.Servers{Version: "1", Busy: 1, Starting: 1})

			first := p.Problem()
			replace(trusted, ownCert)
			registrytest.Eventually(t, "the client's certificate is the problem", func() bool { return p.Problem() != first })
			wantServers(t, p, api.Servers{Version: "1", Busy: 1, Starting: 1})

			replace(c.config.CertFile, certFile)
			replace(c.config.KeyFile, keyFile)
			registrytest.Eventually(t, "the problem is over", func() bool { return p.Problem() == "" })
			wantServers(t, p, api.Servers{Version: "1", Ready: 1, Busy: 1})
			must(p.Allocate(t.Context(), roster("after")))
		})
	}
}

func TestAnAllocatorThatFailsOnlyMatchesIsAProblemUntilOneSucceeds(t *testing.T) {
	c := newCluster(t, "READY")
	c.faults = slices.Repeat([]fault{none, http.StatusForbidden}, 3)
	p := must(agones.New(c.config))
	for i, want := range []bool{false, false, true, false} {
		_, _ = p.Allocate(t.Context(), roster(fmt.Sprint("m-", i)))
		if strings.Contains(p.Problem(), "403") != want {
			t.Errorf("after match %d the problem is %q", i, p.Problem())
		}
	}
}
