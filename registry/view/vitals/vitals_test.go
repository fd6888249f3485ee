package vitals_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/view/vitals"
)

var midnight = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return midnight.Add(time.Duration(n) * time.Second) }

// under is the status of a leader that has matched players after 2 s each, or of a shard with no leader.
func under(leader string, matched int) api.Status {
	s := api.Status{Shards: []api.ShardStatus{{Name: "main", Leader: leader}}}
	if leader != "" {
		s.Queues = []api.QueueStatus{{Name: "duel", Shard: "main", Timeout: 300, Matched: matched, TotalWait: 2 * float64(matched)}}
		s.Datacenters = []api.DatacenterStatus{{Name: "west", Health: api.Open, Standing: true, Players: matched}}
	}
	return s
}

func aged(seconds float64, s api.Status) api.Status {
	s.Shards[0].Leading = seconds
	return s
}

func ExampleMonitor() {
	var monitor vitals.Monitor
	monitor.Read(under("a", 1000), second(0))
	report := monitor.Read(under("a", 1050), second(10))
	fmt.Println(report.All.Matched, "matched in", report.All.Seconds, "s")
	// Output: 50 matched in 10 s
}

func TestEachPlayerCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		readings        []api.Status
		matched, placed int
	}{
		"a failover":            {[]api.Status{under("a", 100), under("a", 110), under("b", 4), under("b", 9)}, 19, 19},
		"a missed reading":      {[]api.Status{under("a", 100), under("", 0), under("a", 110), under("a", 111)}, 11, 11},
		"starting in an outage": {[]api.Status{under("", 0), under("a", 5000), under("a", 5001)}, 1, 1},
		"a fresh leader":        {[]api.Status{aged(2, under("a", 6)), under("a", 8)}, 8, 8},
		"starting with it":      {[]api.Status{under("", 0), aged(1, under("a", 6))}, 6, 6},
		"an old leader":         {[]api.Status{aged(600, under("a", 5000)), under("a", 5002)}, 2, 2},
		"a queue made afresh":   {[]api.Status{under("a", 100), under("a", 3)}, 3, 0},
	} {
		var monitor vitals.Monitor
		var r vitals.Report
		for i, status := range c.readings {
			r = monitor.Read(status, second(i))
		}
		if r.All.Matched != c.matched || r.Queues["duel"].Wait != 2*float64(c.matched) || r.Placed["west"] != c.placed {
			t.Errorf("%s: got %+v and %v", name, r.All, r.Placed)
		}
	}
}

func TestReportsAndTrendsForget(t *testing.T) {
	var monitor vitals.Monitor
	var r vitals.Report
	for at := 0; at <= 30*3600; at += 20 {
		r = monitor.Read(under("a", 3*at), second(at))
	}
	if r.All.Seconds != 60 || r.All.Matched != 180 {
		t.Errorf("the last minute is %+v", r.All)
	}
	for _, trend := range monitor.Trends() {
		first, last := trend.Points[0], trend.Points[len(trend.Points)-1]
		if covered := float64(last.At - first.At); covered >= trend.Span || covered < 0.9*trend.Span || float64(first.Matched) != 3*first.Seconds {
			t.Errorf("%s runs from %+v to %+v", trend.Name, first, last)
		}
	}
}

func TestAFleetMustStayFullToBeAConcern(t *testing.T) {
	var monitor vitals.Monitor
	for at := range 120 {
		status := under("a", 0)
		if at >= 60 {
			status.Datacenters = append(status.Datacenters, api.DatacenterStatus{Name: "east", Health: api.Full, Standing: true, Waiting: 1})
		}
		if concerns := monitor.Read(status, second(at)).Concerns; (len(concerns) > 0) != (at >= 89) {
			t.Fatalf("at %d s: %v", at, concerns)
		}
	}
}

func TestAFleetWithNoServersIsNotShownAsFull(t *testing.T) {
	for _, c := range []struct {
		health api.Health
		fleet  api.FleetStatus
		want   api.Health
	}{
		{api.Full, api.FleetStatus{}, "idle"},
		{api.Full, api.FleetStatus{Wanted: 3}, "starting"},
		{api.Full, api.FleetStatus{Servers: api.Servers{Busy: 1, Starting: 2}, Wanted: 3}, api.Full},
		{api.Full, api.FleetStatus{Servers: api.Servers{Ready: 1}}, api.Full}, // it is resting
		{api.Silent, api.FleetStatus{}, api.Silent},
	} {
		if got := vitals.Health(api.DatacenterStatus{Health: c.health, Fleet: []api.FleetStatus{c.fleet}}); got != c.want {
			t.Errorf("%s with %+v is shown as %s, not %s", c.health, c.fleet, got, c.want)
		}
	}
}

func TestConcerns(t *testing.T) {
	also := func(d ...api.DatacenterStatus) func(*api.Status) {
		return func(s *api.Status) { s.Datacenters = append(s.Datacenters, d...) }
	}
	for _, c := range []struct {
		want   string
		change func(*api.Status)
	}{
		{"[]", func(s *api.Status) { s.Queues[0].Expired, s.Queues[0].Oldest = 5, 149 }},
		{"[]", also(api.DatacenterStatus{Name: "idle", Health: api.Full})},
		{"[]", func(s *api.Status) { s.Datacenters[0].Health = api.Full }}, // scaled to zero
		{"[{critical no datacenter can take a match}]", func(s *api.Status) {
			s.Datacenters[0].Health, s.Datacenters[0].Fleet = api.Full, []api.FleetStatus{{Wanted: 1}}
		}},
		{"[{critical no leader answers for shard main}]", func(s *api.Status) { *s = under("", 0) }},
		{"[{critical shard main: overloaded}]", func(s *api.Status) { s.Shards[0].Problem = "overloaded" }},
		{"[{critical no datacenter can take a match} {notice drained: west, version 2}]", func(s *api.Status) {
			s.Datacenters[0].Health, s.Drains = api.Drained, []api.Drain{{Datacenter: "west"}, {Version: "2"}}
		}},
		{"[{warning no word from the fleet manager in x, x, x and 997 more}]", also(slices.Repeat([]api.DatacenterStatus{{Name: "x", Health: api.Silent}}, 1000)...)},
		{"[{warning players wait, with no server ready, in east}]", also(api.DatacenterStatus{Name: "east", Health: api.Full, Standing: true, Waiting: 1})},
		{"[{warning tickets are failing in duel}]", func(s *api.Status) { s.Queues[0].Failed = 1 }},
		{"[{warning tickets are expiring in duel}]", func(s *api.Status) { s.Queues[0].Expired = 6 }},
		{"[{notice long waits in duel; see why with caucus explain --queue}]", func(s *api.Status) { s.Queues[0].Oldest = 151 }},
		{"[{critical no new tickets are taken, since every queue is drained: duel} {notice drained: a, b, c and 1 more}]", func(s *api.Status) {
			s.Drains = []api.Drain{{Datacenter: "a"}, {Datacenter: "b"}, {Datacenter: "c"}, {Datacenter: "d"}, {Queue: "Duel"}}
		}},
		{"[{warning no new tickets are taken in duel: drained}]", func(s *api.Status) {
			s.Drains, s.Queues = []api.Drain{{Queue: "duel"}}, append(s.Queues, api.QueueStatus{Name: "other"})
		}},
		{"[{critical node b: the disk is full} {critical shard main: overloaded} {warning node c: its replica lags}]", func(s *api.Status) {
			s.Problems = []api.Problem{{Where: "node c", Text: "its replica lags"}, {Where: "node b", Text: "the disk is full", Critical: true}}
			s.Shards[0].Problem = "overloaded"
		}},
		{"[{notice a new leader took over shard main in the last minute, after a normal shutdown}]", func(s *api.Status) {
			s.Shards[0].Leader, s.Shards[0].HandedOver = "b", true
		}},
		{"[{notice a new leader took over shard main in the last minute}]", func(s *api.Status) { *s = under("b", 0) }},
	} {
		var monitor vitals.Monitor
		monitor.Read(under("a", 0), second(0))
		status := under("a", 100)
		c.change(&status)
		if got := fmt.Sprint(monitor.Read(status, second(1)).Concerns); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestOneShardsFailoverHidesNothingOfAnother(t *testing.T) {
	beside := func(leader string, theirs, ours int) api.Status {
		s := under("a", ours)
		s.Shards = append(s.Shards, api.ShardStatus{Name: "other", Leader: leader})
		if leader != "" {
			s.Queues = append(s.Queues, api.QueueStatus{Name: "raid", Shard: "other", Matched: theirs})
		}
		s.Datacenters[0].Players, s.Datacenters[0].PlayersByShard = ours+theirs, map[string]int{"main": ours, "other": theirs}
		return s
	}
	var monitor vitals.Monitor
	monitor.Read(beside("x", 100, 10), second(0))
	if r := monitor.Read(beside("", 0, 12), second(2)); r.Placed["west"] != 2 || !slices.Equal(r.Unanswered, []string{"raid"}) {
		t.Errorf("with no leader: %v placed, and %v unanswered", r.Placed, r.Unanswered)
	}
	if r := monitor.Read(beside("y", 5, 14), second(4)); r.Placed["west"] != 9 || r.All.Matched != 9 || r.Unanswered != nil {
		t.Errorf("with a new leader: %+v", r)
	}
}

func TestTotalsOutlastTheWindowAndTheLeader(t *testing.T) {
	var monitor vitals.Monitor
	monitor.Read(aged(600, under("a", 100)), second(0))
	monitor.Read(under("b", 2), second(10))
	r := monitor.Read(under("b", 2), second(100))
	if r.All.Matched != 0 || r.Total.All.Matched != 102 || r.Total.Queues["duel"].Wait != 204 || r.Total.Placed["west"] != 102 || !r.Since["main"].Equal(second(-600)) {
		t.Errorf("got %+v", r)
	}
}

func TestARestartIsNoOutageUnlessItLasts(t *testing.T) {
	starting := api.Status{Shards: []api.ShardStatus{{Name: "main", Problem: "the registry is starting", Changing: true}}}
	var monitor vitals.Monitor
	for at := range 20 {
		want := "[{notice shard main: the registry is starting}]"
		if at >= 15 {
			want = "[{critical no leader answers for shard main}]"
		}
		if got := fmt.Sprint(monitor.Read(starting, second(at)).Concerns); got != want {
			t.Errorf("at %d s: %s", at, got)
		}
	}
}
