//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// askQuake sends one packet, and returns the answer.
func askQuake(t *testing.T, address, request string) string {
	t.Helper()
	conn := must(net.Dial("udp", address))
	defer conn.Close()
	fmt.Fprint(conn, "\xff\xff\xff\xff", request)
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	reply := make([]byte, 4096)
	n, err := conn.Read(reply)
	if err != nil {
		t.Fatalf("%s: %v", request, err)
	}
	return string(reply[:n])
}

// endServers ends any that a manager has left running, by the ids in its folder.
func endServers(t *testing.T, dir string) {
	t.Cleanup(func() {
		for _, record := range must(filepath.Glob(filepath.Join(dir, "caucus-fleet/*/servers/*/server.json"))) {
			var server struct{ PID int }
			if data, err := os.ReadFile(record); err == nil && json.Unmarshal(data, &server) == nil && server.PID > 1 {
				_ = syscall.Kill(-server.PID, syscall.SIGKILL)
			}
		}
	})
}

func TestTheManualsRecipeHostsOpenArena(t *testing.T) {
	t.Parallel()
	registrytest.Tool(t, "/usr/games/openarena-server")
	block := func(language, with string) string {
		blocks := codeBlocks(t, "fleets.md", language)
		return blocks[slices.IndexFunc(blocks, func(text string) bool { return strings.Contains(text, with) })]
	}
	var recipe [][]string
	for line := range strings.Lines(strings.NewReplacer("\\\n", "", "'", "", " &", "").Replace(block("sh", "openarena"))) {
		recipe = append(recipe, strings.Fields(line)[1:])
	}
	dir := workspace(t, block("toml", "oa_dm1"))
	endServers(t, dir)
	url := start(t, dir, append(recipe[0], "--listen", "127.0.0.1:0", "--http", "")...).url()
	caucus, address := commandsAt(t, dir, url), freeAddress()
	_, port, _ := net.SplitHostPort(address)
	// Its console is how the server can be asked for its password.
	manager := start(t, dir, slices.Concat(
		recipe[1][:2], []string{"--nats", url, "--ports", port, "--empty-for", "5s", "--env", "HOME=" + dir},
		recipe[1][2:], []string{"+set", "rconPassword", "console"},
	)...)

	caucus(0, "queued", recipe[2]...)
	told := caucus(0, regexp.QuoteMeta(address), recipe[3]...)
	info, setting := askQuake(t, address, "getinfo"), askQuake(t, address, "rcon console g_password")
	found := regexp.MustCompile(`(?s)match (\w+) .*password: (\w+)`).FindStringSubmatch(told)
	match, password := found[1], found[2]
	if !strings.Contains(info, `\mapname\oa_dm3\`) || !strings.Contains(info, `\g_needpass\1`) || !strings.Contains(setting, `is:"`+password) {
		t.Errorf("bo was told:\n%s\nThe server says %q and %q", told, info, setting)
	}

	// Nobody comes, so the host's only port goes to the next pair.
	caucus(0, "queued", "register", "--queue", "duel", "--player", "cy", "--ping", "oregon=20", "--attribute", "map=aggressor", "--no-wait")
	next := caucus(0, regexp.QuoteMeta(address), "register", "--queue", "duel", "--player", "di", "--ping", "oregon=20")
	if info := askQuake(t, address, "getinfo"); !strings.Contains(info, `\mapname\aggressor\`) || strings.Contains(next, password) {
		t.Errorf("di was told:\n%s\nThe server says %q", next, info)
	}
	awaitEnding(t, dir, url, match, "abandoned")
	if strings.Contains(manager.stderr.String(), password) {
		t.Error("the manager logged the password")
	}
}

func awaitEnding(t *testing.T, dir, url, match, how string, flags ...string) {
	t.Helper()
	registrytest.Eventually(t, "match "+match+" has "+how, func() bool {
		return strings.Contains(finish(t, dir, append([]string{"explain", "--nats", url, match}, flags...)...).stdout.String(), how+" after ")
	})
}

// The server reports what it can reach, and exits with the status that it is ordered to.
const inquisitiveServer = `#!/bin/sh
touch "$CAUCUS_READY_FILE"
for i in $(seq 1200); do [ -e "$CAUCUS_ROSTER_FILE" ] && break; sleep 0.1; done
match=$(sed 's/.*"id":"\([^"]*\)".*/\1/' "$CAUCUS_ROSTER_FILE")
cp "$CAUCUS_CREDS" "$match.jwt"
{ env; cat fleet.jwt caucus-keys/node/*; find caucus-fleet "$CAUCUS_ROSTER_FILE" -name '*.json' -exec cat {} +; } > "$match.draft" 2>&1
mv "$match.draft" "$match.seen"
for i in $(seq 1200); do [ -s "$match.order" ] && exit "$(cat "$match.order")"; sleep 0.1; done
`

func TestAServerHasItsOwnMatchAloneAndItsEndingReachesTheRegistry(t *testing.T) {
	t.Parallel()
	dir := workspace(t, managedDatacenter("oregon", "")+duelsOnly+"ratings = true\n")
	endServers(t, dir)
	succeed(t, dir, "keys init")
	succeed(t, dir, "keys creds --role fleet --name oregon --out fleet.jwt")
	succeed(t, dir, "keys creds --role backend --out backend.jwt")
	succeed(t, dir, "keys creds --role operator --out operator.jwt")
	write(t, dir, "server.sh", inquisitiveServer)
	url := start(t, dir, "serve", "--keys", "caucus-keys/node", "--listen", "127.0.0.1:0", "--http", "").url()
	const backend, operator = "--ca caucus-keys/ca.pem --creds backend.jwt", "--ca caucus-keys/ca.pem --creds operator.jwt"
	manage := func() *program {
		return start(t, dir, "CAUCUS_CANARY=kept", "CAUCUS_NAMED=passed", "fleet", "process", "--nats", url, "--ca", "caucus-keys/ca.pem", "--creds", "fleet.jwt",
			"--datacenter", "oregon", "--ports", "28500-28519", "--env", "CAUCUS_NAMED", "--", "sh", "server.sh")
	}
	manager := manage()
	isolation := manager.await(`servers are .*isolated.*`)

	var matches []api.Match
	for pair := range 4 {
		register := fmt.Sprintf("register --nats %s %s --queue duel --ping oregon=20 --json --player %d", url, backend, pair)
		succeed(t, dir, register+"a --no-wait")
		var ticket api.Ticket
		must(0, json.Unmarshal([]byte(succeed(t, dir, register+"b")), &ticket))
		matches = append(matches, *ticket.Match)
		registrytest.Eventually(t, "its server has looked round", func() bool { return len(must(filepath.Glob(dir+"/*.seen"))) > pair })
	}
	first, own := matches[0], matches[3]
	seen := contents(t, dir, own.ID+".seen")
	if !strings.Contains(seen, "CAUCUS_NAMED=passed") || !strings.Contains(seen, own.ID) || strings.Contains(seen, "CANARY") {
		t.Errorf("the server saw:\n%s", seen)
	}
	for _, secret := range []string{contents(t, dir, "fleet.jwt"), contents(t, dir, "caucus-keys/node/issuer.nk"), first.ID} {
		if strings.Contains(seen, strings.TrimSpace(secret)) && !strings.Contains(isolation, "can read the manager's credentials") {
			t.Errorf("%s, but one saw %.20s", isolation, secret)
		}
	}

	server := must(client.Connect(url, access.Files(filepath.Join(dir, own.ID+".jwt"), filepath.Join(dir, "caucus-keys/ca.pem"))))
	defer server.Close()
	for id, teams := range map[string][][]string{"never-made": own.Teams, first.ID: first.Teams, own.ID: first.Teams} {
		if _, err := server.Report(t.Context(), "duel", api.Result{Match: id, Teams: teams, Places: []int{1, 2}}); !errors.Is(err, api.ErrForbidden) {
			t.Errorf("its result for %v in %s gave %v", teams, id, err)
		}
	}
	must(server.Report(t.Context(), "duel", api.Result{Match: own.ID, Teams: own.Teams, Places: []int{1, 2}, Round: 1}))

	ends := func(m api.Match, how string) { awaitEnding(t, dir, url, m.ID, how, strings.Fields(operator)...) }
	servers := func(n int) {
		registrytest.Eventually(t, fmt.Sprint(n, " servers have a match"), func() bool {
			return len(must(filepath.Glob(dir+"/caucus-fleet/oregon/servers/*/roster.json"))) == n
		})
	}
	write(t, dir, matches[0].ID+".order", "0")
	write(t, dir, matches[1].ID+".order", "3")
	ends(matches[0], "finished")
	ends(matches[1], "crashed")
	servers(2)

	// With no manager, one match is stopped and the other's server exits.
	manager.kill()
	succeed(t, dir, fmt.Sprint("stop --nats ", url, " ", operator, " ", matches[2].ID))
	write(t, dir, own.ID+".order", "0")
	manage()
	ends(own, "finished")
	ends(matches[2], "stopped")
	servers(0)
}
