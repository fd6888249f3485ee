package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnImportedRuleSetPassesCheck(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("sky duel.json", "\ufeff{\r\n\"teams\": [{\"name\": \"pilot\", \"minPlayers\": 1, \"maxPlayers\": 1, \"quantity\": 2}], // two\r\n"+
		`"rules": [{"name": "By\u001brank", "type": "absoluteSort"}]}`)
	p := start(t, dir, "import", "flexmatch", "sky duel.json", "--datacenter", "west, east")
	if code := p.exitCode(); code != 0 || !strings.Contains(p.stderr.String(), "warning: sky-duel: rules[By") || strings.Contains(p.stderr.String(), "\x1b") {
		t.Fatalf("it exited with %d:\n%s", code, &p.stderr)
	}
	write("caucus.toml", p.stdout.String())
	start(t, dir, "check").await("is valid: 2 datacenters, 1 queue")
}
