// Package load drives a running registry over real connections, and audits
// every ticket from the players' side and the fleets'.
//
// The generator shares the machine with what it measures, so it does as little
// as it can for each request: bodies are made beforehand, and replies are only
// searched. The same code drives a bare NATS echo, which is the ceiling.
package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/caucus/caucus/bench/world"
	"github.com/caucus/caucus/registry/api"
)

const (
	// maxKinds is how many different tickets a large crowd has. More than any pool's history holds.
	maxKinds = 16_384
	// blank stands where a ticket's number goes.
	blank = "#########"
)

// A Crowd describes the players of a load.
type Crowd struct {
	World   *world.World
	Version string
	// Roles, if any, makes a ranked crowd: with skills, wishes for these roles,
	// and three tickets in ten for a party of two or three.
	Roles []string

	// game makes it the crowd of the rig's game, which has skills and parties too, and chooses its own queues.
	game bool
}

// A template is a registration with blanks for its ticket's number.
type template struct {
	body    []byte
	blanks  []int
	players int

	queue, subject string // empty for the load's own
}

// playerID returns the id of a lone player in a run.
func playerID(run string, ticket int) string {
	return fmt.Sprintf("%s:%0*d:0", run, len(blank), ticket)
}

// ticketOf returns the number of a player's ticket, unless they are of another run.
func ticketOf(run, player string) (int, bool) {
	rest, ok := strings.CutPrefix(player, run+":")
	if !ok || len(rest) < len(blank) {
		return 0, false
	}
	n, err := strconv.Atoi(rest[:len(blank)])
	return n, err == nil
}

func (c Crowd) templates(kinds int, run string, wait float64) []template {
	rng := rand.New(rand.NewPCG(1, 0))
	templates := make([]template, kinds)
	for i := range templates {
		r := api.Registration{Version: c.Version, Ticket: run + ":" + blank, Wait: wait, Party: c.party(rng, run)}
		t := template{players: len(r.Party)}
		if c.game {
			t.queue = playGame(rng, &r)
			t.subject = api.Register.For(t.queue)
		}
		if m := r.Party[0]; t.players == 1 {
			r.Player, r.Pings, r.Skill, r.Roles, r.Attributes, r.Data, r.Party = m.Player, m.Pings, m.Skill, m.Roles, m.Attributes, m.Data, nil
		}
		t.body, _ = json.Marshal(r) // every number in it is finite
		for at := 0; bytes.Contains(t.body[at:], []byte(blank)); at += len(blank) {
			at += bytes.Index(t.body[at:], []byte(blank))
			t.blanks = append(t.blanks, at)
		}
		templates[i] = t
	}
	return templates
}

func (c Crowd) party(rng *rand.Rand, run string) []api.Member {
	size, city, level := 1, c.World.Pick(rng), 1500+300*rng.NormFloat64()
	ranked := len(c.Roles) > 0 || c.game
	if ranked {
		size = []int{1, 1, 1, 1, 1, 1, 1, 2, 2, 3}[rng.IntN(10)]
	}
	party := make([]api.Member, size)
	for i := range party {
		party[i] = api.Member{Player: fmt.Sprintf("%s:%s:%d", run, blank, i), Pings: c.World.Named(city.Player(rng))}
		if ranked {
			party[i].Skill = new(math.Round(level + 50*rng.NormFloat64()))
			for _, role := range rng.Perm(len(c.Roles))[:min(2, len(c.Roles))] {
				party[i].Roles = append(party[i].Roles, c.Roles[role])
			}
		}
	}
	return party
}

// fill appends the registration of a ticket to buffer.
func (t *template) fill(buffer []byte, ticket int) []byte {
	var digits [len(blank)]byte
	for i := len(digits) - 1; i >= 0; i, ticket = i-1, ticket/10 {
		digits[i] = byte('0' + ticket%10)
	}
	buffer = append(buffer, t.body...)
	for _, at := range t.blanks {
		copy(buffer[len(buffer)-len(t.body)+at:], digits[:])
	}
	return buffer
}
