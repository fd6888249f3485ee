package config

import (
	"reflect"
	"testing"

	"github.com/caucus/caucus/registry/rating"
)

func TestRanksHaveDefaults(t *testing.T) {
	config, err := load(t, least+"ratings = true\n[queue.ranks]\n[[queue.ranks.tier]]\nname = \"Iron IV\"\n")
	if err != nil {
		t.Fatal(err)
	}
	want := &rating.Ranks{Start: 1000, Win: 20, Placements: 5, Tiers: []rating.Tier{{Name: "Iron IV"}}}
	if got := config.Queues[0].Ranks; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestContradictoryRanksAreRefusedWithTheirLines(t *testing.T) {
	_, err := load(t, least+`[queue.ranks]
win = 0
tier = [
  { name = "Bronze", from = 100 },
  { name = "Gold", from = 1500 },
  { name = "Silver", from = 1200 },
  { name = "gold" },
  { from = "high" },
]
`)
	const want = `caucus.toml:6: queue[0].ranks: needs ratings = true
caucus.toml:7: queue[0].ranks.win: must be a whole number from 1 to 100, not "0"
caucus.toml:9: queue[0].ranks.tier[0].from: must be 0 in the lowest tier, which comes first, so that every rank has a tier
caucus.toml:11: queue[0].ranks.tier[2].from: must be above that of "Gold" (1500): tiers go from lowest to highest
caucus.toml:12: queue[0].ranks.tier[3].name: "gold" is used twice; letter case does not count
caucus.toml:12: queue[0].ranks.tier[3].from: is required
caucus.toml:13: queue[0].ranks.tier[4].from: must be a whole number from 0 to 1000000, not "high"
caucus.toml:13: queue[0].ranks.tier[4].name: is required`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v", err)
	}
}
