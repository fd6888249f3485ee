package config

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

const defaultShard = "main"

func readQueue(t place, taken nameSet) *model.Queue {
	q := &model.Queue{Name: taken.add(read(t, "name", "", identifier{}, "The last word of `caucus.register.<queue>`").required())}
	q.Rules.MaxPing = datacenter.PingOf(read(t, "max_ping", 180, number{1, 5000}, "Milliseconds. Nobody is ever placed over it").value)
	q.Rules.Timeout = read(t, "timeout", 5*time.Minute, duration{100 * time.Millisecond, day}, "A ticket expires at this age").value
	q.Lease = read(t, "lease", 30*time.Second, duration{0, day}, "A ticket expires after this long with no request, new or held; 0 is never").value
	q.Rules.MsPerSecond = read(t, "ms_per_second", 1, number{0, 10_000}, "The extra ping that a player would trade for one second less in the queue").value
	if read(t.see("algorithm.md"), "policy", "runoff", oneOf{"runoff", "classic"}, "Which algorithm makes its matches").value == "classic" {
		q.Rules.Policy = runoff.Classic
	}
	shard := read(t.see("reliability.md#shards"), "shard", defaultShard, identifier{}, "Queues in one shard share a leader")
	kind := read(t.see("fleets.md#kinds-of-server"), "server_kind", "", identifier{}, "The kind of server that its matches need")
	q.Shard, q.ServerKind = text.Fold(shard.value), text.Fold(kind.value)
	q.Events = read(t.see("match-to-play.md#events"), "events", false, boolean{}, "Publish each step of its tickets and matches").value
	q.RejoinFor = read(t.see("match-to-play.md#rejoining"), "rejoin_for", 0, duration{0, day},
		"How long after a match is made its players can look it up").defaultIs("off").value
	q.MaxLength = read(t.see("match-to-play.md#how-a-match-ends"), "max_length", 0, duration{time.Second, 30 * day},
		"Then a match is ended, and a managed server stopped").defaultIs("off").value

	readPingPrices(t.see(rulesPage+"#ping"), q)
	readAttributes(t, q)

	mode := read(t.see("running-servers.md"), "mode", matchMode, oneOf{matchMode, backfillMode, dropInMode, openWorldMode},
		"Whether tickets join running servers. The last two change the defaults of `teams`, `team_size`, `min_players` and `fill_time`")

	// Each part rests on those before it.
	readShape(t, mode.value, q)
	readSkill(t, q)
	readRatings(t, q)
	readRules(t, q)
	readAllValues(t, q)
	readRunning(t, mode, q)
	readFairPlay(t, mode.value, q)
	return q
}
