package registry_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

// A largeFleet is one datacenter's hosts, which cost next to nothing to play. They confirm at once, and stop no server.
type largeFleet struct {
	rig
	hosts   []api.Capacity // as each is at the start of a second
	taken   map[string]int // by inbox, since then
	players int
	live    []string
	stops   map[string]int // by match: the orders to stop it
}

func newLargeFleet(t testing.TB, hosts int, datacenter, queue string, each func(*api.Capacity)) *largeFleet {
	f := &largeFleet{taken: map[string]int{}, stops: map[string]int{}}
	f.start(t, fmt.Sprintf(`
		datacenter = [{name = "west", managed = true %s}]
		queue = [{name = "duel", team_size = 1, lease = "0s" %s}]`, datacenter, queue), time.Hour, f.obey)
	for i := range hosts {
		c := api.Capacity{
			Datacenter: "west", Host: fmt.Sprint("h", i), Inbox: fmt.Sprint(i), Started: 1, Cost: float64(i % 10),
			Versions: []api.Servers{{Version: "1", Ready: 2}, {Version: "2"}},
		}
		each(&c)
		f.hosts = append(f.hosts, c)
	}
	return f
}

func (f *largeFleet) obey(page *journal.Page) {
	for _, o := range page.HostOrders {
		if o.Stop != nil {
			f.stops[o.Stop.ID]++
		} else if a := o.Allocation; a != nil && f.Confirm("west", api.Confirmation{Match: a.ID, Address: "s:1"}, f.now).Keep {
			f.live = append(f.live, a.ID)
			f.taken[o.Inbox]++
			c := f.hosts[must(strconv.Atoi(o.Inbox))]
			c.Versions = slices.Clone(c.Versions)
			c.Versions[0].Ready, c.Versions[0].Busy = max(c.Versions[0].Ready-f.taken[o.Inbox], 0), f.taken[o.Inbox]
			f.Report(c, f.now)
		}
	}
}

// second has every host report, and then so many pairs come.
func (f *largeFleet) second(pairs int) {
	clear(f.taken)
	for _, c := range f.hosts {
		f.Report(c, f.now)
	}
	f.play(pairs)
	f.advance(time.Second)
	f.pages = nil
}

func (f *largeFleet) play(pairs int) {
	for range 2 * pairs {
		f.players++
		if err := f.submit("duel", "inbox", fmt.Appendf(nil, `{"player": "p%d", "version": "1", "pings": {"west": 20}}`, f.players)); err != nil {
			f.t.Fatal(err)
		}
	}
}

func (f *largeFleet) endAll(how api.How) {
	for _, match := range f.live {
		if err := f.End(f.config.Queues[0], "west", api.Ending{Match: match, How: how}, f.now); err != nil {
			f.t.Fatal(err)
		}
	}
	f.live = nil
}

// BenchmarkLargeFleet plays a second in which each host reports and has a match. Its cost for each host should not grow with their number.
func BenchmarkLargeFleet(b *testing.B) {
	ready := func(*api.Capacity) {}
	for _, c := range []struct {
		name, datacenter string
		each             func(*api.Capacity)
		how              api.How
	}{
		{"sound", "", ready, api.Finished},
		{"crashing", "", ready, api.Crashed},
		{"on-demand", ", max_servers = 100000", func(c *api.Capacity) {
			c.BootsWithin, c.Limit, c.Versions = 60, 2, []api.Servers{{Version: "1"}, {Version: "2"}}
		}, api.Finished},
	} {
		for _, hosts := range []int{100, api.MaxHosts} {
			b.Run(fmt.Sprintf("%s/%d", c.name, hosts), func(b *testing.B) {
				f := newLargeFleet(b, hosts, c.datacenter, "", c.each)
				f.second(2 * hosts)
				f.endAll(c.how)
				for b.Loop() {
					f.second(hosts)
					f.endAll(c.how)
					f.Status(f.now)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*hosts), "ns/host")
			})
		}
	}
}

func plentiful(c *api.Capacity) { c.Versions[0].Ready = 100_000 }

// BenchmarkListMatches is caucus matches, which holds the shard's loop.
func BenchmarkListMatches(b *testing.B) {
	for _, live := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(live), func(b *testing.B) {
			f := newLargeFleet(b, 1, "", "", plentiful)
			for len(f.live) < live {
				f.second(live / 10)
			}
			for b.Loop() {
				f.Matches(api.MatchQuery{Limit: 100}, f.now)
			}
		})
	}
}

func TestMatchesThatOverrunOneAfterAnotherCostOneOrderEachAndAReminder(t *testing.T) {
	const matches = 200
	f := newLargeFleet(t, 1, "", `, max_length = "10s"`, plentiful)
	f.second(0)
	for range matches {
		f.play(1)
		f.advance(5 * time.Millisecond)
	}
	for range 11 {
		f.second(0)
	}
	if len(f.stops) != matches {
		t.Fatalf("%d of %d matches were stopped", len(f.stops), matches)
	}
	for match, orders := range f.stops {
		if orders > 2 {
			t.Fatalf("in two seconds, %s had %d orders to stop", match, orders)
		}
	}
	before := maps.Clone(f.stops)
	f.second(0)
	f.second(0)
	for match, orders := range f.stops {
		if orders != before[match]+1 {
			t.Fatalf("in two more, %s had %d reminders", match, orders-before[match])
		}
	}
}

// BenchmarkFirstReports is what every takeover begins with. Its cost for each host should not grow with their number.
func BenchmarkFirstReports(b *testing.B) {
	for _, hosts := range []int{100, api.MaxHosts} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			f := newLargeFleet(b, hosts, "", "", func(c *api.Capacity) {
				for version := range 40 {
					c.Versions = append(c.Versions, api.Servers{Version: fmt.Sprint("1.", version), Ready: 1})
				}
			})
			for b.Loop() {
				f.pages = nil
				f.failOver()
				for _, c := range f.hosts {
					f.Report(c, f.now)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*hosts), "ns/host")
		})
	}
}
