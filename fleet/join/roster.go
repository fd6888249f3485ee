package join

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/caucus/caucus/registry/api"
)

// Format is the version of the roster's JSON. New fields do not change it.
const Format = 1

// A Roster tells a game server whom to expect. It holds the secret, so it must
// not reach a player.
type Roster struct {
	Format int `json:"format"`
	api.Match
	Pings   map[string]float64    `json:"pings,omitempty"`   // milliseconds by player
	Players map[string]api.Player `json:"players,omitempty"` // by id, with their data
	Bots    []api.Bot             `json:"bots,omitempty"`    // the empty seats, for the server to fill
	Code    string                `json:"code,omitempty"`    // of a private server
	Values  map[string]string     `json:"values,omitempty"`  // as in [api.Allocation]
	Secret  string                `json:"secret"`
	// Token lets the server speak to a secured registry, of this match alone.
	Token string `json:"token,omitempty"`
}

// ParseRoster reads a roster as a fleet manager writes it.
func ParseRoster(data []byte) (Roster, error) {
	var r Roster
	if err := json.Unmarshal(data, &r); err != nil {
		return Roster{}, fmt.Errorf("roster: %w", err)
	}
	if r.Format != Format {
		return Roster{}, fmt.Errorf("roster: format is %d, and this build reads %d", r.Format, Format)
	}
	return r, nil
}

// WithKey returns the roster with its true secret, for a server whose roster
// comes by a way that others can read, as on Agones. The key is one that only
// the server and its manager have. Space around it is ignored.
func (r Roster) WithKey(key []byte) Roster {
	r.Secret = Token(string(bytes.TrimSpace(key)), r.ID, r.Secret)
	return r
}

// Admits reports whether the registry sent this player to this match. That
// includes players who were sent after it began, and so are on no team here.
func (r Roster) Admits(player, token string) bool { return Verify(r.Secret, r.ID, player, token) }

// Team returns the index of the player's team, or -1 for one sent later.
func (r Roster) Team(player string) int {
	return slices.IndexFunc(r.Teams, func(team []string) bool { return slices.Contains(team, player) })
}
