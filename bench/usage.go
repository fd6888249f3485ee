package bench

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
)

// Hosting is what running servers cost, and how well they were used.
type Hosting struct {
	ServerHours      float64 `json:"server_hours"`
	PlayersPerServer float64 `json:"players_per_server"` // as a mean over those hours
	Joined           float64 `json:"joined_percent"`     // of the players matched, those who took a seat on a running server

	// In an open world.
	Moves          float64 `json:"moves_per_player_hour,omitempty"`
	MovedPing      float64 `json:"moved_ping,omitempty"`       // what moves have added to a player's ping, as a mean over the time played
	ServersPerZone float64 `json:"servers_per_zone,omitempty"` // of the zones with players; only a study has it
}

// usage adds up what servers and their players do between two times.
type usage struct {
	from, until time.Duration
	at          time.Duration // up to which the sums go

	servers, players int     // now
	added            float64 // now: the ping that moves have added, over all players
	running, most    []int   // servers by datacenter: now, and at the most

	serverHours, playerHours, addedHours float64
	placed, joined, moves                int
	groups, zones                        int // summed over looks
}

func newUsage(datacenters int) usage {
	return usage{until: alarm.Never, running: make([]int, datacenters), most: make([]int, datacenters)}
}

func (u *usage) counts(at time.Duration) bool { return at >= u.from && at < u.until }

func (u *usage) advance(now time.Duration) {
	if span := min(now, u.until) - max(u.at, u.from); span > 0 {
		if u.at <= u.from {
			copy(u.most, u.running)
		}
		u.serverHours += float64(u.servers) * span.Hours()
		u.playerHours += float64(u.players) * span.Hours()
		u.addedHours += u.added * span.Hours()
	}
	u.at = now
}

func (u *usage) countServer(in datacenter.ID, change int, now time.Duration) {
	u.advance(now)
	u.servers, u.running[in] = u.servers+change, u.running[in]+change
	if u.counts(now) {
		u.most[in] = max(u.most[in], u.running[in])
	}
}

func (u *usage) countPlayer(change int, added float64, now time.Duration) {
	u.advance(now)
	u.players, u.added = u.players+change, u.added+added
}

func (u *usage) countPlaced(players int, joined bool, arrived time.Duration) {
	if !u.counts(arrived) {
		return
	}
	u.placed += players
	if joined {
		u.joined += players
	}
}

func (u *usage) countMove(now time.Duration) {
	if u.counts(now) {
		u.moves++
	}
}

func (u *usage) countZones(status api.Status, now time.Duration) {
	for _, q := range status.Queues {
		if q.Running != nil && q.Running.World != nil && u.counts(now) {
			u.groups, u.zones = u.groups+q.Running.World.Groups, u.zones+q.Running.World.Zones
		}
	}
}

func (u *usage) hosting(now time.Duration) *Hosting {
	u.advance(now)
	per := func(sum, of float64) float64 {
		if of == 0 {
			return 0
		}
		return rounded(sum / of)
	}
	return &Hosting{
		ServerHours: rounded(u.serverHours), PlayersPerServer: per(u.playerHours, u.serverHours), Joined: per(100*float64(u.joined), float64(u.placed)),
		Moves: per(float64(u.moves), u.playerHours), MovedPing: per(u.addedHours, u.playerHours), ServersPerZone: per(float64(u.groups), float64(u.zones)),
	}
}
