package bench_test

import (
	"log"
	"os"
	"strings"

	"github.com/caucus/caucus/bench"
	"github.com/caucus/caucus/registry/config"
)

func ExampleReplay() {
	trace := strings.NewReader(`
{"at": 1, "queue": "duel", "player": "ada", "version": "1", "pings": {"oregon": 31, "salt-lake": 18}}
{"at": 4.5, "queue": "duel", "player": "bo", "version": "1", "pings": {"oregon": 12, "salt-lake": 45}}
`)
	if _, err := bench.Replay(config.Builtin(), bench.ReplayOptions{}, os.Stdout, bench.Trace{Name: "example", Reader: trace}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"at":4.5,"event":"match","id":"m3","queue":"duel","version":"1","datacenter":"oregon","teams":[["bo"],["ada"]]}
}
