//go:build unix

package main

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

// routes are the links between the nodes, each of which passes through a relay.
//
// Nodes tell one another of their peers, by the host that a peer was seen at and
// the port that it says it has. So each listens on 127.0.0.2, and its relay on the
// same port of 127.0.0.1: whatever a node is told leads to a relay too.
type routes struct {
	own       map[string]string // by node
	public    []string
	relayed   bool // false on a system with only one loopback address
	partition atomic.Pointer[partition]
}

// A partition keeps one node from some others.
type partition struct {
	ids    map[string]string // the nodes' names, by their servers' ids
	node   string
	from   []string
	silent bool // bytes are held up, where otherwise connections are closed
	healed chan struct{}
}

// startRoutes has carry move the bytes of each route to the named node.
func startRoutes(t *testing.T, carry func(r *routes, to string, near, far net.Conn)) *routes {
	r := &routes{own: map[string]string{}}
	if l, err := net.Listen("tcp", "127.0.0.2:0"); err == nil {
		r.relayed = l.Close() == nil
	}
	for _, name := range chaosNodes {
		address := freeAddress()
		if r.own[name], r.public = address, append(r.public, address); r.relayed {
			r.own[name] = strings.Replace(address, "127.0.0.1", "127.0.0.2", 1)
			startRelay(t, address, r.own[name], func(near, far net.Conn) { carry(r, name, near, far) })
		}
	}
	return r
}

// A node that dials a route begins with a CONNECT line, whose name is its server's id.
var dialerID = regexp.MustCompile(`"name":"(\w+)"`)

func (r *routes) carry(to string, near, far net.Conn) {
	fromNear, id := bufio.NewReader(near), ""
	first, _ := fromNear.ReadString('\n') // a broken connection shows again below
	if found := dialerID.FindStringSubmatch(first); found != nil {
		id = found[1]
	}
	go pipe(link{near, r, id, to}, far)
	pipe(link{far, r, id, to}, io.MultiReader(strings.NewReader(first), fromNear))
}

// A link is one end of a route, which obeys any partition.
type link struct {
	net.Conn
	routes           *routes
	dialerID, dialed string
}

func (l link) Write(data []byte) (int, error) {
	if p := l.routes.partition.Load(); p != nil && p.divides(p.ids[l.dialerID], l.dialed) {
		if !p.silent {
			return 0, net.ErrClosed
		}
		<-p.healed
	}
	return l.Conn.Write(data)
}

func (p *partition) divides(one, other string) bool {
	return one == p.node && slices.Contains(p.from, other) || other == p.node && slices.Contains(p.from, one)
}

func nodeAfter(name string) string {
	return chaosNodes[(slices.Index(chaosNodes, name)+1)%len(chaosNodes)]
}

// cutRoutes parts a node from one other. Both still reach the third.
func (c *cluster) cutRoutes(name string) {
	c.divide(&partition{node: name, from: []string{nodeAfter(name)}})
}

// isolate leaves a node's routes open, and lets nothing through them.
func (c *cluster) isolate(name string) {
	c.divide(&partition{node: name, from: []string{nodeAfter(name), nodeAfter(nodeAfter(name))}, silent: true})
}

func (c *cluster) divide(p *partition) {
	if !c.routes.relayed {
		c.t.Fatal("this fault needs 127.0.0.2 on the loopback interface")
	}
	p.ids, p.healed = map[string]string{}, make(chan struct{})
	for _, name := range chaosNodes {
		conn := registrytest.Connect(c.t, c.listen[name])
		p.ids[conn.ConnectedServerId()] = name
		conn.Close()
	}
	var clients []*nats.Conn
	for _, name := range chaosNodes {
		conn := registrytest.Connect(c.t, c.listen[name]+","+c.listen[nodeAfter(name)], nats.DontRandomize())
		defer conn.Close()
		clients = append(clients, conn)
	}
	c.routes.partition.Store(p)
	defer close(p.healed)
	defer c.routes.partition.Store(nil)
	lasted := time.After(mayHideFor + 3*time.Second)
	c.expectProblem("cut_off")
	for i, conn := range clients {
		registrytest.Eventually(c.t, "a client of "+chaosNodes[i]+" is served despite the cut", func() bool {
			reply, err := conn.Request(api.Register.For("nodes"), probeRegistration, time.Second)
			return err == nil && bytes.Contains(reply.Data, []byte(`"queued"`))
		})
	}
	<-lasted
}
