package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestEventsThatAPipesReaderNeverGotAreKept(t *testing.T) {
	t.Parallel()
	url := registrytest.Start(t, "datacenter = [{name = 'west'}]\nqueue = [{name = 'q', events = true}]").URL
	c := registrytest.Client(t, url)
	for i := range 6 {
		must(c.Register(t.Context(), "q", api.Registration{Player: fmt.Sprint(i), Version: "1", Pings: map[string]float64{"west": 20}}))
	}
	// head reads as the program of that name does, with a buffer that has room for all.
	head := func(lines int) (players string) {
		var complaint strings.Builder
		events := exec.CommandContext(t.Context(), must(os.Executable()), "events", "--nats", url, "--name", "warehouse")
		events.Env, events.Stderr = []string{beCaucus + "=1", "GORACE=atexit_sleep_ms=0"}, &complaint
		pipe := must(events.StdoutPipe())
		must(0, events.Start())
		for read := bufio.NewReader(pipe); lines > 0; lines-- {
			var e api.Event
			must(0, json.Unmarshal(must(read.ReadBytes('\n')), &e))
			players += e.Players[0].Player
		}
		pipe.Close()
		if _ = events.Wait(); events.ProcessState.ExitCode() != exitFailure || !strings.Contains(complaint.String(), "broken pipe") {
			t.Errorf("it ended with %v: %s", events.ProcessState, &complaint)
		}
		return players
	}
	if got := head(2) + head(1) + head(2); got != "01234" {
		t.Errorf("three readers in turn got the players %s", got)
	}
}
