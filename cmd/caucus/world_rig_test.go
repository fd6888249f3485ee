//go:build unix

package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/client"
)

// With this argument, the test binary is the example game on a host that can die. It
// goes down with its manager, and leaves word in a folder of any match that it is given.
const beGameOnAHost = "be-the-example-game-on-a-host"

func init() {
	if len(os.Args) != 4 || os.Args[1] != beGameOnAHost {
		return
	}
	go func(manager int) {
		for os.Getppid() == manager && manager != 1 {
			time.Sleep(20 * time.Millisecond)
		}
		os.Exit(1)
	}(os.Getppid())
	port, folder := os.Args[2], os.Args[3]
	hostOneMatch(port, func(roster join.Roster) {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(roster.ID, "@", port, "@", os.Getpid())), nil, 0o600); err != nil {
			log.Fatal(err)
		}
	})
}

// A distance delays all that crosses it.
type distance struct {
	roundTrip time.Duration
	// While cut is locked, nothing arrives and no connection is closed, as when a cable breaks.
	cut sync.RWMutex
}

func (d *distance) carry(near, far net.Conn) {
	go d.delay(near, far)
	d.delay(far, near)
}

func (d *distance) delay(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			inFlight <- packet{bytes.Clone(buffer[:n]), time.Now().Add(d.roundTrip / 2)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		d.cut.RLock()
		_, _ = to.Write(p.data) // the other direction notices a broken connection
		d.cut.RUnlock()
	}
}

// across returns an address for each of these, on the far side of the distance.
func (d *distance) across(t testing.TB, addresses []string) (relayed []string) {
	for _, address := range addresses {
		relayed = append(relayed, startRelay(t, "127.0.0.1:0", address, d.carry).Addr().String())
	}
	return relayed
}

// A globe is the layout of docs/regions.md.
type globe struct {
	t             *testing.T
	dir           string
	oregon, tokyo *region
	operator      *client.Client // at the centre
	web           *http.Client
	processes     []*program
}

type region struct {
	distance
	name  string
	nats  string // where its processes connect
	api   string
	hosts []*program
}

const (
	hostsInARegion = 2
	portsOnAHost   = 30
)

const globeConfig = `
datacenter = [
  {name = "oregon", managed = true, scaling = {min = 4, buffer = 2, boot = "1s"}},
  {name = "tokyo", managed = true, scaling = {min = 4, buffer = 2, boot = "1s"}},
]
queue = [{name = "local", team_size = 1, lease = "2m"}, {name = "abroad", team_size = 1, lease = "2m"}]
`

func startGlobe(t *testing.T) *globe {
	g := &globe{t: t, dir: workspace(t, globeConfig), oregon: &region{name: "oregon"}, tokyo: &region{name: "tokyo"}}
	g.oregon.roundTrip, g.tokyo.roundTrip = 150*time.Millisecond, 150*time.Millisecond
	succeed(t, g.dir, "keys init")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(contents(t, g.dir, "caucus-keys/ca.pem")))
	g.web = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 8}}
	t.Cleanup(g.web.CloseIdleConnections)
	if err := os.Mkdir(filepath.Join(g.dir, "hosted"), 0o700); err != nil {
		t.Fatal(err)
	}

	clients, leaves := g.startCentre()
	g.oregon.nats = strings.Join(g.oregon.across(t, clients), ",")
	write(t, g.dir, "caucus.conf", succeed(t, g.dir, "keys nats-config --dir caucus-keys/node"))
	seed := "CAUCUS_SEED=" + strings.TrimSpace(contents(t, g.dir, "caucus-keys/node/registry.nk"))
	g.tokyo.nats = startNATS(t, g.dir, "leaf", leafConf(t, regionsLeaf, g.tokyo.across(t, leaves)...), seed).address
	for _, node := range g.processes {
		node.url()
	}
	g.startRegion(g.oregon, 29_000)
	g.start("gateway --leaf --keys caucus-keys/node --api 127.0.0.1:0 --nats " + g.tokyo.nats).apiURL()
	g.startRegion(g.tokyo, 29_100)

	operator := must(g.keys().Credentials(access.Identity{Role: access.Operator, Name: "test"}, time.Hour))
	g.operator = must(client.New(registrytest.Connect(t, clients[0], access.Token(operator), g.trust())))
	return g
}

func (g *globe) start(line string, more ...string) *program {
	p := start(g.t, g.dir, append(strings.Fields(line), more...)...)
	g.processes = append(g.processes, p)
	return p
}

func (g *globe) startCentre() (clients, leaves []string) {
	between := &distance{roundTrip: 30 * time.Millisecond}
	routes := startRoutes(g.t, func(_ *routes, _ string, near, far net.Conn) { between.carry(near, far) })
	if !routes.relayed {
		g.t.Log("without 127.0.0.2, there is no delay between the nodes")
	}
	for i, name := range chaosNodes {
		clients, leaves = append(clients, freeAddress()), append(leaves, freeAddress())
		g.start(fmt.Sprintf("serve --keys caucus-keys/node --http= --name %s --data %[1]s --advertise none --listen %s --leafnodes %s --cluster %s --routes %s",
			name, clients[i], leaves[i], routes.own[name], strings.Join(routes.public, ",")))
	}
	return clients, leaves
}

func (g *globe) startRegion(r *region, firstPort int) {
	r.api = g.start("gateway --keys caucus-keys/gateway --api 127.0.0.1:0 --nats " + r.nats).await(`https://[\d.:]+`)
	write(g.t, g.dir, r.name+".jwt", must(g.keys().Credentials(access.Identity{Role: access.Fleet, Name: r.name}, time.Hour)))
	for i := range hostsInARegion {
		first := firstPort + i*portsOnAHost
		line := fmt.Sprintf("fleet process --datacenter %s --creds %[1]s.jwt --ca caucus-keys/ca.pem --nats %s --name host%d --dir %[1]s%[3]d --ports %d-%d --",
			r.name, r.nats, i, first, first+portsOnAHost-1)
		r.hosts = append(r.hosts, g.start(line, must(os.Executable()), beGameOnAHost, "{port}", filepath.Join(g.dir, "hosted")))
	}
}
