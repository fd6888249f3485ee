package backfill_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

const (
	ms    = datacenter.Millisecond
	lapse = 5 * time.Second
)

var (
	occupancy = backfill.Signal{Kind: backfill.Occupancy, Weight: 1}
	latency   = backfill.Signal{Kind: backfill.Latency, Weight: 1, Scale: 250}
	dozen     = lineup.Rules{Teams: 1, TeamSize: 12}
)

type queue struct {
	*backfill.Placer
	servers *seats.Servers
	now     time.Duration
	ids     int
}

func newQueue(rules lineup.Rules, signals ...backfill.Signal) *queue {
	servers := seats.New(seats.Config{Lapse: lapse, Hold: time.Minute, MaxServers: 1 << 20})
	return &queue{Placer: backfill.NewPlacer(backfill.Config{Rules: &rules, MaxPing: 180 * ms, Signals: signals}, servers), servers: servers}
}

func (q *queue) report(info seats.Info, players ...seats.Player) *seats.Server {
	for i := range players {
		players[i].ID = fmt.Sprint(info.ID, "/", i)
	}
	s, err := q.servers.Report(&seats.Report{Info: info, Players: players}, q.now)
	if err != nil {
		panic(err)
	}
	return s
}

func (q *queue) running(id string, players int) *seats.Server {
	return q.report(seats.Info{ID: id, Capacity: 12}, make([]seats.Player, players)...)
}

func (q *queue) ticket(players ...rules.Player) *backfill.Ticket {
	for i := range players {
		q.ids++
		players[i].ID = fmt.Sprint("p", q.ids)
	}
	return &backfill.Ticket{Party: &rules.Party{Arrived: q.now, Players: players}, Pings: datacenter.Pings{100 * ms, 50 * ms, 181 * ms}}
}

func (q *queue) solo() *backfill.Ticket { return q.ticket(rules.Player{}) }

// place reserves the best seats, and returns their server's id or "".
func (q *queue) place(t *backfill.Ticket) string {
	p, ok := q.Best(t, q.now)
	if !ok {
		return ""
	}
	for i, player := range t.Party.Players {
		seat := seats.Player{Player: player, Team: p.Team, Role: seats.NoRole, Since: q.now}
		if p.Roles != nil {
			seat.Role = p.Roles[i]
		}
		q.servers.Reserve(p.Server.ID, seat)
	}
	return p.Server.ID
}

func (q *queue) expect(t *testing.T, ticket *backfill.Ticket, want string) {
	t.Helper()
	if got := q.place(ticket); got != want {
		t.Fatalf("placed on %q, want %q", got, want)
	}
}

// A fuller server wins on equal weights, and a nearer one when latency weighs three times as much.
func ExamplePlacer_Rank() {
	for _, weight := range []float64{1, 3} {
		servers := seats.New(seats.Config{Lapse: time.Minute, MaxServers: 10})
		placer := backfill.NewPlacer(backfill.Config{
			Rules:   &lineup.Rules{Teams: 1, TeamSize: 5},
			MaxPing: 180 * datacenter.Millisecond,
			Signals: []backfill.Signal{{Kind: backfill.Occupancy, Weight: 1}, {Kind: backfill.Latency, Weight: weight, Scale: 250}},
		}, servers)
		for dc, players := range [][]string{{"a", "b", "c", "d"}, {"e", "f"}} {
			report := seats.Report{Info: seats.Info{ID: fmt.Sprint(len(players), " of 5"), Datacenter: datacenter.ID(dc), Capacity: 5}}
			for _, id := range players {
				report.Players = append(report.Players, seats.Player{Player: rules.Player{ID: id}})
			}
			_, _ = servers.Report(&report, 0)
		}

		ticket := &backfill.Ticket{
			Party: &rules.Party{Players: []rules.Player{{ID: "ada"}}},
			Pings: datacenter.Pings{datacenter.PingOf(100), datacenter.PingOf(50)},
		}
		for _, p := range placer.Rank(ticket, 2, 0) {
			fmt.Printf("%s: %.1f = %.1f\n", p.Server.ID, placer.Values(p.Server, ticket), p.Score)
		}
	}
	// Output:
	// 4 of 5: [0.8 0.6] = 1.4
	// 2 of 5: [0.4 0.8] = 1.2
	// 2 of 5: [0.4 0.8] = 2.8
	// 4 of 5: [0.8 0.6] = 2.6
}

func TestAStaleHeartbeatGivesNoSeatTwice(t *testing.T) {
	q := newQueue(dozen, occupancy, latency)
	for _, want := range []string{"s", "s", "", "", ""} {
		q.running("s", 10)
		q.expect(t, q.solo(), want)
	}
}

func TestNineWhoArriveTogetherJoinOneServer(t *testing.T) {
	q := newQueue(dozen, occupancy, latency)
	q.running("spare", 0)
	q.running("s", 3)
	q.running("other spare", 0)
	for range 9 {
		q.expect(t, q.solo(), "s")
	}
	q.expect(t, q.solo(), "spare")
}

func TestIneligibleServersGetNobody(t *testing.T) {
	for name, spoil := range map[string]func(*queue, *seats.Info){
		"lapsed":            func(q *queue, _ *seats.Info) { q.now += lapse },
		"locked":            func(q *queue, _ *seats.Info) { q.servers.Lock("s") },
		"closing":           func(q *queue, s *seats.Info) { s.Closing = true; q.report(*s) },
		"another version":   func(q *queue, s *seats.Info) { s.Version = "2"; q.report(*s) },
		"too small for two": func(q *queue, s *seats.Info) { s.Capacity = 1; q.report(*s) },
		"past max_ping":     func(q *queue, s *seats.Info) { q.servers.Close(q.servers.Server("s")); s.Datacenter = 2; q.report(*s) },
	} {
		t.Run(name, func(t *testing.T) {
			q := newQueue(dozen, occupancy, latency)
			info, duo := q.running("s", 0).Info, q.ticket(rules.Player{}, rules.Player{})
			if _, ok := q.Best(duo, q.now); !ok {
				t.Fatal("the server was not eligible to begin with")
			}
			spoil(q, &info)
			q.expect(t, duo, "")
		})
	}
}

func TestAFriendOnTheWayCounts(t *testing.T) {
	q := newQueue(dozen, occupancy, backfill.Signal{Kind: backfill.Friends, Weight: 1})
	q.running("busy", 10)
	q.running("quiet", 1)
	q.servers.Reserve("quiet", seats.Player{Player: rules.Player{ID: "bo"}})
	ticket := q.solo()
	ticket.Friends = []string{"offline", "bo"}
	q.expect(t, ticket, "quiet")
}

func TestStudioSignals(t *testing.T) {
	q := newQueue(dozen,
		backfill.Signal{Kind: backfill.Categorical, Weight: 1, Attribute: "language"},
		backfill.Signal{Kind: backfill.Numeric, Weight: 1, Attribute: "level", Scale: 20},
		backfill.Signal{Kind: backfill.Numeric, Weight: 1, Attribute: "minutes", Target: "0", Scale: 60},
		backfill.Signal{Kind: backfill.Categorical, Weight: 1, Attribute: "mode", Target: "coop"})
	ticket := q.solo()
	ticket.Attributes = map[string]string{"language": "fr", "level": "15"}
	for want, attributes := range map[[4]float64]map[string]string{
		{1, 0.75, 0.5, 1}: {"language": "fr", "level": "10", "minutes": "30", "mode": "coop"},
		{0, 0, 1, 0}:      {"language": "de", "level": "NaN", "minutes": "0", "mode": "duel"},
		{0, 0, 0, 0}:      nil,
	} {
		s := q.report(seats.Info{ID: "s", Capacity: 12, Attributes: attributes})
		if got := q.Values(s, ticket); !slices.Equal(got, want[:]) {
			t.Errorf("%v has values %v, want %v", attributes, got, want)
		}
	}
}

func seated(team, role int, skill float64) seats.Player {
	return seats.Player{Player: rules.Player{Skill: skill}, Team: team, Role: role}
}

func TestAReplacementKeepsTheTeamsRolesAndSkill(t *testing.T) {
	const tank, healer = 0, 1
	q := newQueue(lineup.Rules{
		Teams: 2, TeamSize: 2,
		Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Limit{Start: 100, End: 400, Over: time.Second}}}}, TeamGap: rules.Fixed(100),
		Roles: &lineup.RoleRule{Roles: []lineup.Role{{Name: "tank", Seats: 1}, {Name: "healer", Seats: 1}}},
	}, occupancy)
	s := q.report(seats.Info{ID: "s", Capacity: 4}, seated(0, tank, 1500), seated(0, healer, 1500), seated(1, tank, 1500))
	wants := func(role int, skill float64) *backfill.Ticket {
		return q.ticket(rules.Player{Skill: skill, Traits: &rules.Traits{Roles: []int{role}}})
	}
	near, far := wants(healer, 1680), wants(healer, 1800)
	q.expect(t, wants(tank, 1500), "")
	q.expect(t, near, "")
	q.now += time.Second
	q.expect(t, far, "") // within range by now, but the teams would be 150 apart
	q.expect(t, near, "s")
	if p := s.Expected[0].Player; p.Team != 1 || p.Role != healer {
		t.Fatalf("seated on team %d in role %d", p.Team, p.Role)
	}
}

func TestAPartyIsNotSplitAcrossTeams(t *testing.T) {
	q := newQueue(lineup.Rules{Teams: 2, TeamSize: 2}, occupancy)
	q.report(seats.Info{ID: "s", Capacity: 4}, seated(0, seats.NoRole, 0), seated(1, seats.NoRole, 0))
	q.expect(t, q.ticket(rules.Player{}, rules.Player{}), "")
}

func TestARarePlatformIsFoundAmongManyBetterServers(t *testing.T) {
	q := newQueue(lineup.Rules{Teams: 1, TeamSize: 12, Set: rules.Set{Share: []rules.Share{{Name: "platform"}}}}, occupancy)
	on := func(platform string) rules.Player {
		return rules.Player{Traits: &rules.Traits{Choices: []rules.Choice{{Values: []string{platform}}}}}
	}
	for i := range 5000 {
		q.report(seats.Info{ID: fmt.Sprint(i), Capacity: 2}, seats.Player{Player: on("pc")})
	}
	q.report(seats.Info{ID: "rare", Capacity: 12}, seats.Player{Player: on("handheld")})
	q.expect(t, q.ticket(on("handheld")), "rare")
}

func TestWildNumbersStayInBounds(t *testing.T) {
	q := newQueue(dozen, backfill.Signal{Kind: backfill.Numeric, Weight: 1e6, Attribute: "x", Scale: 1e-6})
	for _, x := range []float64{math.MaxFloat64, -math.MaxFloat64, 7, math.Inf(1)} {
		q.report(seats.Info{ID: fmt.Sprint(x), Capacity: 12, Attributes: map[string]string{"x": fmt.Sprint(x)}})
	}
	ticket := q.solo()
	ticket.Attributes = map[string]string{"x": "7"}
	q.expect(t, ticket, "7")
}

func TestTeamsThatDifferAreFilledByTheirOwnSizesAndRoles(t *testing.T) {
	const medic, trapper, monster = 0, 1, 2
	q := newQueue(lineup.Rules{TeamSizes: []int{3, 1}, Roles: &lineup.RoleRule{
		Roles:  make([]lineup.Role, 3),
		Quotas: [][]lineup.Quota{{medic: {Least: 1, Most: 1}, trapper: {Most: 3}, monster: {}}, {monster: {Most: 1}}},
	}}, occupancy)
	q.report(seats.Info{ID: "s", Capacity: 4}, seats.Player{Role: trapper}, seats.Player{Role: trapper})
	onSide := func(side int) *backfill.Ticket {
		ticket := q.solo()
		ticket.Party.Sides = 1 << side
		return ticket
	}
	q.expect(t, q.ticket(rules.Player{Traits: &rules.Traits{Roles: []int{trapper}}}), "") // the last seat is the medic's
	q.expect(t, onSide(1), "s")
	q.expect(t, onSide(1), "")
	if p, ok := q.Best(onSide(0), q.now); !ok || p.Team != 0 || p.Roles[0] != medic {
		t.Errorf("got %+v, %v", p, ok)
	}
}

// Best returns the eligible server with the highest score, the oldest of
// equals. It reserves nothing.
func (q *queue) Best(t *backfill.Ticket, now time.Duration) (backfill.Placement, bool) {
	if ranked := q.Rank(t, 1, now); len(ranked) > 0 {
		return ranked[0], true
	}
	return backfill.Placement{}, false
}
