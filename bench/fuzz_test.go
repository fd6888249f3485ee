package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/config"
)

// FuzzReplay runs whatever config is accepted, so that no setting can pass the check and then break the engine.
func FuzzReplay(f *testing.F) {
	examples, _ := filepath.Glob("../examples/*.toml")
	for _, path := range examples {
		toml, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(toml), "")
	}
	f.Add(duels, joins(1, "duel", "ada")+joins(2, "duel", "bo")+`{"at": 3, "queue": "duel", "cancel": "ada"}`)
	f.Add(`datacenter = [{ name = "west" }]
queue = [{ name = "a", mode = "drop-in", team_size = 2 }, { name = "b", teams = 1, team_size = 3, attributes = ["map"], skill = { range = 9 } }]`,
		`{"at": 1, "queue": "a", "also": ["b"], "version": "1", "stay": 9, "party": [{"player": "cy", "skill": 5, "pings": {"west": 1}, "attributes": {"map": ["x", "y"]}}]}`)

	f.Fuzz(func(t *testing.T, toml, trace string) {
		parsed, err := config.Parse("caucus.toml", []byte(toml))
		if err != nil {
			return
		}
		var crowd strings.Builder // enough to fill the first queue's matches
		for _, player := range "abcdefghijklm" {
			crowd.WriteString(strings.ReplaceAll(joins(0, parsed.Queues[0].Name, string(player)), "west", parsed.Datacenters[0].Name))
		}
		var runs [2]bytes.Buffer
		for i := range runs {
			_, _ = Replay(parsed, ReplayOptions{}, &runs[i], Trace{"crowd", strings.NewReader(crowd.String())}, Trace{"trace", strings.NewReader(trace)})
		}
		if runs[0].Len() == 0 || !bytes.Equal(runs[0].Bytes(), runs[1].Bytes()) {
			t.Fatalf("one run gave\n%s\nand the next\n%s", &runs[0], &runs[1])
		}
		for line := range bytes.Lines(runs[0].Bytes()) {
			if !json.Valid(line) {
				t.Errorf("it wrote %s", line)
			}
		}
	})
}
