package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// A Profile is what only a player's game server is told of them. It is kept until the server has it.
type Profile struct {
	Player     string
	Skill      *float64
	Attributes []model.Attribute
	Data       string // JSON
}

func codeProfile(c *codec.Codec, p *Profile) {
	codec.Text(c, &p.Player)
	codec.Optional(c, &p.Skill, codec.Float)
	codec.List(c, &p.Attributes, model.CodeAttribute)
	codec.Text(c, &p.Data)
}

// IsEmpty reports whether there is nothing to tell.
func (p *Profile) IsEmpty() bool { return p.Skill == nil && p.Attributes == nil && p.Data == "" }

func (p *Profile) addTo(player api.Player, attributes api.Attributes) api.Player {
	player.Skill, player.Attributes = p.Skill, attributes
	if p.Data != "" {
		player.Data = json.RawMessage(p.Data)
	}
	return player
}

// Players describes the players of tickets that are matched at some time, for their server.
func Players(tickets []TicketSummary, profiles []Profile, at time.Duration) map[string]api.Player {
	players := make(map[string]api.Player, max(len(tickets), len(profiles)))
	var last Profile // most of a match's players have the same attributes, and can share one map
	var attributes api.Attributes
	for _, t := range tickets {
		player := api.Player{Ticket: t.ID, Waited: model.Seconds(t.Waited(at))}
		if len(t.Players) > 1 {
			player.Party = t.ID
		}
		for _, id := range t.Players {
			players[id] = player
		}
	}
	for _, p := range profiles {
		if !slices.Equal(p.Attributes, last.Attributes) {
			last, attributes = p, model.ByName(p.Attributes)
		}
		players[p.Player] = p.addTo(players[p.Player], attributes)
	}
	return players
}

// Allocation returns what an unmanaged fleet is told of a match that is undelivered.
func Allocation(e *Ended, view *api.Match) *api.Allocation {
	a := e.Match.Allocation(view)
	a.Players = Players(e.Tickets, e.Profiles, e.At)
	return a
}

// Expected describes the player for whom a seat is kept, for its server.
func Expected(r *Reserved) api.Player {
	return r.Profile.addTo(api.Player{Ticket: r.Ticket, Waited: model.Seconds(r.Waited), Party: r.Seat.Party}, model.ByName(r.Profile.Attributes))
}
