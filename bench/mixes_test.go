package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

var mixes = flag.Int("mixes", 5, "how many random mixes of queues to play")

// The settings of a random queue, which takes one of each row.
var mixedSettings = [][]string{
	{"", "policy = 'classic'"},
	{"", "", "", "", "mode = 'backfill'", "mode = 'drop-in'", "mode = 'open-world'\nworld = {max = [900, 900], zone_size = 300}"},
	{"team_size = 1", "team_size = 3", "team_size = 5", "teams = 3\nteam_size = 2", "teams = 1\nteam_size = 4", "team_sizes = [2, 1, 2]", "teams = 10\nteam_size = 2"},
	{"", "", "", "min_players = 2\nfill_time = '15s'", "bots = true\nfill_time = '40s'", "min_players = 2\nequal_teams = true"},
	{"", "", "", "skill = {}", "skill = {ms_per_skill = 0.1}", "skill = {mutual = true, adaptive = true, max_team_gap = 80}"},
	{"", "", "", "role = [{name = 'tank', max = 1}, {name = 'damage', min = 1}]"},
	{"", "", "attributes = ['map']", "attributes = ['map', 'platform']"},
	{"", "", "", "like_parties_for = '20s'", "fresh_opponents_for = '20s'"},
	{"", "", "timeout = '1m'", "max_ping = 90", "ms_per_second = 0"},
}

func randomConfig(rng *rand.Rand) (*model.Config, string) {
	toml := "datacenter = [{name = 'a'}" + []string{"", ", {name = 'b'}", ", {name = 'b', penalty = 20}, {name = 'c'}"}[rng.IntN(3)] + "]\n"
	var parsed *model.Config
	for n := 2 + rng.IntN(2); n > 0; {
		lines := []string{fmt.Sprintf("[[queue]]\nname = 'q%d'", n)}
		for _, row := range mixedSettings {
			lines = append(lines, row[rng.IntN(len(row))])
		}
		queue := strings.Join(lines, "\n") + "\n"
		if more, err := config.Parse("caucus.toml", []byte(toml+queue)); err == nil {
			parsed, toml, n = more, toml+queue, n-1
		}
	}
	return parsed, toml
}

// flexibleTicket makes the first queue rare, so that flexible players are held back for it.
func (c *traffic) flexibleTicket(at float64) *goldenLine {
	queues := c.config.Queues
	own := queues[1+c.IntN(len(queues)-1)]
	if c.oneIn(40) {
		own = queues[0]
	}
	line, maps := c.ticket(at, own), []string{"dust", "dust", api.AnyOf("dust", "nuke"), api.AnyOf("dust", "nuke", "train")}
	for _, q := range queues {
		if q != own && own != queues[0] && c.oneIn(3) {
			line.Also = append(line.Also, q.Name)
		}
	}
	attributes := api.Attributes{"map": maps[c.IntN(len(maps))], "platform": []string{"pc", "console"}[c.IntN(2)]}
	if c.oneIn(30) {
		attributes["map"] = "train"
	}
	for i := range line.Party {
		m := &line.Party[i]
		m.Attributes, m.CrossPlay = attributes, []string{"platform"}[:c.IntN(2)]
		if c.oneIn(10) {
			m.Avoid = []string{fmt.Sprint("p", len(c.arrivals)+c.IntN(5))}
		}
	}
	return line
}

// Each rule has tests of its own. This looks for the faults that take several.
func TestEveryTicketEndsOnceInAnyMixOfQueues(t *testing.T) {
	for seed := range uint64(*mixes) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 2))
			parsed, toml := randomConfig(rng)
			t.Log(toml)
			playMix(t, newTraffic(parsed, rng))
		})
	}
}

func TestAClassicQueueCountsWithoutThoseWhoAreHeldBack(t *testing.T) {
	const toml = "datacenter = [{name = 'a'}]\nqueue = [{name = 'rare', team_size = 3}, {name = 'old', team_size = 3, policy = 'classic'}]"
	for seed := range uint64(6) {
		playMix(t, newTraffic(parse(t, toml), rand.New(rand.NewPCG(seed, 2))))
	}
}

func playMix(t *testing.T, c *traffic) {
	waiting := map[string]bool{}
	s := newSimulator(c.config, Stays{Stay: time.Minute}, func(e *ledger.Ended) {
		for _, ticket := range e.Tickets {
			if !waiting[ticket.Players[0]] {
				t.Errorf("%v ended twice", ticket.Players)
			}
			delete(waiting, ticket.Players[0])
		}
	}, nil)
	shard, rate := s.shards[0], []float64{0.3, 2, 5}[c.IntN(3)]
	for at := 0.0; len(c.lines) < 400; at += c.ExpFloat64() / rate {
		s.advance(time.Duration(at * float64(time.Second)))
		line := c.flexibleTicket(at)
		q, _ := s.config.Queue(line.Queue)
		body, _ := json.Marshal(line.Registration)
		request, refusal := wire.Registration(s.config, q, body)
		if refusal != nil {
			t.Fatal(refusal)
		}
		_, _ = shard.Estimate(request, s.now)
		_, _ = shard.Rank(request, s.now)
		if waiting[line.Party[0].Player] = true; s.register(request) != nil {
			delete(waiting, line.Party[0].Player)
		}

		earlier := c.lines[max(0, len(c.lines)-1-c.IntN(20))]
		player := earlier.Party[0].Player
		for _, x := range shard.Explain(api.Inquiry{ID: player}, s.now) {
			if waiting[player] && (x.Ticket.Blocker.Cause == "" || strings.HasPrefix(x.Ticket.Blocker.Text, "nothing")) {
				t.Errorf("%s waits in %s for no reason: %+v", player, x.Queue, x.Ticket.Blocker)
			}
		}
		switch c.IntN(150) {
		case 0:
			if len(s.servers.byID) == 0 { // simulated servers do not report again
				shard.Reconfigure(s.config, s.now)
			}
		case 1, 2:
			_, _ = shard.Drain(api.DrainRequest{Drain: api.Drain{Datacenter: "a"}, Undo: !c.oneIn(3)}, s.now)
		case 3, 4, 5:
			shard.Status(s.now)
		case 6, 7, 8, 9:
			q, _ := s.config.Queue(earlier.Queue)
			_ = s.cancel(q, api.Cancellation{Player: player})
		}
		s.collect(shard)
	}
	if s.endTickets(); len(waiting) > 0 {
		t.Errorf("%v never ended", waiting)
	}
}
