package main

import (
	"encoding/json"
	"fmt"
	"net"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
)

func TestPingFindsTheBeaconsAndNeverCallsASilentOneNear(t *testing.T) {
	t.Parallel()
	mute, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	up, down := start(t, "", "beacon", "--listen", "127.0.0.1:0").await(`UDP (\S+)\n`), mute.LocalAddr().String()
	url := registrytest.Start(t, fmt.Sprintf(
		"[[queue]]\nname = 'q'\n[[datacenter]]\nname = 'down'\nbeacon = %q\n[[datacenter]]\nname = 'up'\nbeacon = %q\n", down, up)).URL

	table := start(t, "", "ping", "--nats", url)
	listed := start(t, "", "ping", "--json", "near="+up, "far="+down)
	none := start(t, "", "ping", down)

	table.await(`\nup .* [\d.]+ ms\ndown .* 3 +unreachable`)
	var pings map[string]float64
	if listed.exitCode() != 0 || json.Unmarshal([]byte(listed.stdout.String()), &pings) != nil || len(pings) != 1 || pings["near"] <= 0 {
		t.Errorf("--json printed %s", &listed.stdout)
	}
	if none.exitCode() != exitFailure {
		t.Errorf("with no answer, it exited with %d", none.exitCode())
	}
}
