//go:build unix

package main

import (
	"context"
	"encoding/json"
	"log"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/cmd/example-server/game"
	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
)

// With this argument, the test binary is the example game, open for players to drop in.
// It ends once it has been empty for a few seconds, or within two minutes.
const beDropInGame = "be-the-drop-in-game"

func init() {
	if len(os.Args) != 3 || os.Args[1] != beDropInGame {
		return
	}
	time.AfterFunc(2*time.Minute, func() { os.Exit(1) })
	listener := must(net.Listen("tcp", "127.0.0.1:"+os.Args[2]))
	roster := must(join.Await(context.Background()))
	conn := must(nats.Connect(os.Getenv("CAUCUS_NATS"), nats.MaxReconnects(-1)))
	if err := game.Host(context.Background(), listener, conn, gameserver.ForMatch(roster), 3*time.Second); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func TestACustomLobbyOutlivesARestart(t *testing.T) {
	t.Parallel()
	dir, listen := workspace(t, managedDatacenter("oregon", "")+"[[queue]]\nname = 'custom'\nmode = 'drop-in'\nteams = 2\nteam_size = 4\n"), freeAddress()
	registry := start(t, dir, "serve", "--listen", listen, "--http", "")
	url := registry.url()
	start(t, dir, "fleet", "process", "--nats", url, "--datacenter", "oregon", "--ports", "28400-28499", "--", must(os.Executable()), beDropInGame, "{port}")
	register := "register --json --queue custom --ping oregon=20 --nats " + url + " --player "
	enter := func(player, flags string) (server string, team int) {
		var ticket api.Ticket
		must(0, json.Unmarshal([]byte(succeed(t, dir, register+player+flags)), &ticket))
		welcome, _ := enterGame(t, ticket, player)
		return ticket.Match.ID, welcome.Team
	}

	lobby, team := enter("ada", " --code k3x9 --create")
	registry.kill()
	start(t, dir, "serve", "--listen", listen, "--http", "").url()
	if server, own := enter("bo", " --code K3X9 --join-player ada"); server != lobby || own != team {
		t.Errorf("ada is on team %d of %s, and bo on %d of %s", team, lobby, own, server)
	}
	if p := finish(t, dir, strings.Fields(register+"cy --code guess")...); p.exitCode() != exitFailure || !strings.Contains(p.stderr.String()+p.stdout.String(), "unknown_server") {
		t.Errorf("a wrong code got %s%s", &p.stdout, &p.stderr)
	}
	if server, _ := enter("cy", ""); server == lobby {
		t.Error("a stranger was sent to the lobby")
	}
}
