package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/api"
)

func TestNoOutputHasRawControlCharacters(t *testing.T) {
	t.Parallel()
	const controls = "\u009b\u202e\x7f"
	const ada, bo = "ada" + controls, "bo" + controls
	dir := workspace(t, "datacenter = [{name = 'west'}]\nqueue = [{name = 'duel', team_size = 1, ratings = true}]")
	server := start(t, dir, "serve", "--listen", "127.0.0.1:0", "--http=", "--name", controls, "--record", "trace.jsonl", "--log-level", "debug")
	caucus := func(args ...string) *program {
		return start(t, dir, append([]string{"CAUCUS_NATS=" + server.url()}, args...)...)
	}
	register := func(player string) *program {
		return caucus("register", "--queue", "duel", "--player", player, "--ping", "west=9", "--json")
	}
	expectEscaped := func(what, text string) {
		t.Helper()
		if strings.ContainsAny(text, controls) || !strings.Contains(text, `\u009b\u202e`) {
			t.Errorf("%s: %q", what, text)
		}
	}
	output := func(p *program) string {
		t.Helper()
		p.exitCode()
		expectEscaped(strings.Join(p.Args[1:], " "), p.stdout.String()+p.stderr.String())
		return p.stdout.String()
	}

	first := register(ada)
	var ticket api.Ticket
	if err := json.Unmarshal([]byte(output(register(bo))), &ticket); err != nil {
		t.Fatal(err)
	}
	output(first)
	output(caucus("explain", "--json", ada))
	output(caucus("ratings", "report", "--queue", "duel", "--match", "m", ada, bo))
	output(caucus("stop", ticket.Match.ID, "--reason", controls))
	output(caucus("status", "--json"))
	var exported api.Rating
	if err := json.NewDecoder(strings.NewReader(output(caucus("ratings", "export", "--queue", "duel")))).Decode(&exported); err != nil || exported.Player != ada && exported.Player != bo {
		t.Errorf("the export reads as %+v, %v", exported, err)
	}

	server.signal(os.Interrupt)
	server.exitCode()
	expectEscaped("the trace", contents(t, dir, "trace.jsonl"))
	output(caucus("replay", "trace.jsonl"))
	for _, format := range []string{"--log-json=false", "--log-json"} {
		logger := start(t, dir, "serve", "--listen", "127.0.0.1:0", "--http=", "--name", controls, "--data", "data"+format, format)
		logger.await("leading")
		expectEscaped("the log", logger.stderr.String())
	}
}
