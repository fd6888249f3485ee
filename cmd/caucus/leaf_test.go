package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
)

// leafConf returns one of the manual's configurations for a leaf node, which dials these addresses in turn.
func leafConf(t *testing.T, which int, nodes ...string) string {
	n := 0
	return regexp.MustCompile(`\w\.example\.com:7422`).ReplaceAllStringFunc(codeBlocks(t, "regions.md", "conf")[which], func(string) string {
		n++
		return nodes[n%len(nodes)]
	})
}

const regionsLeaf, fleetsLeaf = 0, 1

func TestEverythingWorksAcrossALeafNodeByItsDomain(t *testing.T) {
	t.Parallel()
	dir, port := workspace(t, everyStream), freeAddress()
	start(t, dir, strings.Fields("serve --listen 127.0.0.1:0 --http= --js-domain centre --leafnodes "+port)...).url()
	leaf := startNATS(t, dir, "leaf", fmt.Sprintf("leafnodes {remotes: [{url: 'nats://%s'}]}", port))
	flags := "--js-domain centre --nats " + leaf.address

	failWith(t, dir, "serve --http= --nats "+leaf.address, "with --js-domain")
	start(t, dir, strings.Fields("serve --http= "+flags)...).await("standing by")
	conn := registrytest.Connect(t, leaf.address, access.Domain("centre"))
	manageInGo(t, conn)
	useEveryStream(t, dir, flags, conn)
}

func TestARegistryOnALoneLeafNodeAsksForOneReplica(t *testing.T) {
	t.Parallel()
	dir, port := workspace(t, managedDatacenter("oregon", "")+duelsOnly), freeAddress()
	hub := startNATS(t, dir, "hub", fmt.Sprintf("leafnodes {listen: %q}", port))
	leaf := startNATS(t, dir, "leaf", fmt.Sprintf("jetstream {store_dir: leaf, domain: edge}\nleafnodes {remotes: [{url: 'nats://%s'}]}", port))
	start(t, dir, "serve", "--http=", "--nats", leaf.address).url()
	manageInGo(t, registrytest.Connect(t, hub.address, access.Domain("edge")))
	playDuel(t, dir, "--nats "+hub.address)
}

func TestALeafNodeWithAFleetsTokenCarriesThatFleetAlone(t *testing.T) {
	t.Parallel()
	dir, port := workspace(t, managedDatacenter("oregon", "")+duelsOnly), freeAddress()
	for _, line := range []string{
		"init", "init --dir site", "pass --player ada -o ada.jwt", "pass --player bo -o bo.jwt", "creds --role fleet --name oregon -o oregon.jwt",
	} {
		succeed(t, dir, "keys "+line)
	}
	node := start(t, dir, strings.Fields("serve --keys caucus-keys/node --listen 127.0.0.1:0 --http= --leafnodes "+port)...).url()
	conf := func(token string) string {
		return strings.NewReplacer("FLEET_TOKEN", token, "leaf.pem", "site/node/tls.pem", "leaf.key", "site/node/tls.key").Replace(leafConf(t, fleetsLeaf, port))
	}
	startNATS(t, dir, "stranger", conf("guess")).await(`(?i)authorization violation`)
	leaf := startNATS(t, dir, "leaf", conf(strings.TrimSpace(contents(t, dir, "oregon.jwt"))))

	conn := registrytest.Connect(t, leaf.address, access.Files(filepath.Join(dir, "oregon.jwt"), filepath.Join(dir, "site/ca.pem")))
	manageInGo(t, conn)
	playDuel(t, dir, "--creds PLAYER.jwt --ca caucus-keys/ca.pem --nats "+node)
	expectAllocation(t, conn, "fleet")
	if _, err := conn.Request("caucus.datacenters", nil, requestTimeout); err != nil {
		t.Errorf("what a fleet may ask got %v", err)
	}
	if reply, err := conn.Request("caucus.status", nil, requestTimeout); err == nil {
		t.Errorf("what a fleet may not ask got %s", reply.Data)
	}
	failWith(t, dir, "register --queue duel --ping oregon=9 --creds ada.jwt --ca site/ca.pem --nats "+leaf.address, "Authorization Violation")
}
