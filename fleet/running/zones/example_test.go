package zones_test

import (
	"fmt"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/runoff/rules"
)

func ExampleWorld() {
	servers := seats.New(seats.Config{Lapse: 5 * time.Second, MaxServers: 10})
	config := zones.Config{Map: zones.Map{Max: zones.Point{X: 1000, Y: 1000}, ZoneSize: 100}, Settle: time.Second, Deadline: 10 * time.Second}
	world := zones.NewWorld(config, servers, zones.Watcher{
		Decided: func(m *zones.Migration) { fmt.Println(m.Moves[0].Player.ID, "should go to", m.Moves[0].To) },
		Crowded: func(string, datacenter.ID) {},
		Drained: func(datacenter.ID) bool { return false },
	})

	for id, players := range map[string][]string{"harbor": {"ada", "bo"}, "ridge": {"cy"}} {
		report, news := seats.Report{Info: seats.Info{ID: id, Capacity: 12}}, zones.News{}
		for _, player := range players {
			report.Players = append(report.Players, seats.Player{Player: rules.Player{ID: player}})
			news.Positions = append(news.Positions, zones.Position{Player: player, Point: zones.Point{X: 450, Y: 450}})
		}
		server, _ := servers.Report(&report, 0)
		world.Hear(server, &news, 0)
	}
	world.Advance(time.Second)
	// Output: cy should go to harbor
}
