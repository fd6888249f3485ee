package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/vitals"
)

var severityStyles = map[vitals.Severity]style{vitals.Critical: alarming, vitals.Warning: worrying}

// summary is one line of totals, and then what is wrong.
func summary(r reading, now time.Time) []line {
	wait, ping, extra := means(r.All)
	lines := []line{{fmt.Sprintf("%s  waiting %s  matched %s/s  wait %s  ping %s (%s)",
		r.at.Format(time.DateTime), waitingIn(r.Status), perSecond(r.All.Matched, r.All.Seconds), wait, ping, extra), bold}}
	if r.err != nil {
		return append(lines, line{printable(fmt.Sprintf("CRITICAL  no reading for %v: %v", now.Sub(r.at).Round(time.Second), r.err)), alarming})
	}
	for _, c := range r.Concerns {
		lines = append(lines, line{printable(fmt.Sprintf("%-8s  %s", strings.ToUpper(string(c.Severity)), c.Text)), severityStyles[c.Severity]})
	}
	if len(r.Concerns) == 0 {
		lines = append(lines, line{"OK        every shard is serving, and no symptom shows", calm})
	}
	return lines
}

func waitingIn(s api.Status) string {
	if slices.ContainsFunc(s.Shards, func(shard api.ShardStatus) bool { return shard.Leader == "" }) {
		return "?"
	}
	players := 0
	for _, q := range s.Queues {
		players += q.Waiting
	}
	return strconv.Itoa(players)
}

// panesOf leaves out the tables that have no rows. Each has its troubles first.
func panesOf(r vitals.Report) []pane {
	s := r.Status
	panes := []pane{
		queuePane(r),
		datacenterPane(r),
		fleetPane(s.Datacenters),
		newPane("servers", func(w io.Writer) table { return runningTable(w, s.Queues) }),
		shardPane(s.Shards),
	}
	return slices.DeleteFunc(panes, func(p pane) bool { return len(p.rows) == 0 })
}

func newPane(name string, fill func(io.Writer) table) pane {
	var text strings.Builder
	fill(&text).Flush()
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	p := pane{name: name, heading: lines[0]}
	for _, row := range lines[1:] {
		p.rows = append(p.rows, line{text: strings.TrimRight(row, " ")})
	}
	return p
}

// styledPane sorts a table's items by their style, and then by size, the largest first.
func styledPane[T any](name string, items []T, styleOf func(T) style, size func(T) int, fill func(io.Writer, []T) table) pane {
	order := []style{alarming, worrying, plain, faint}
	items = slices.SortedStableFunc(slices.Values(items), func(a, b T) int {
		return cmp.Or(slices.Index(order, styleOf(a))-slices.Index(order, styleOf(b)), size(b)-size(a))
	})
	p := newPane(name, func(w io.Writer) table { return fill(w, items) })
	for i, item := range items {
		p.rows[i].style = styleOf(item)
	}
	return p
}

func queuePane(r vitals.Report) pane {
	styleOf := func(q api.QueueStatus) style {
		if f := r.Queues[q.Name]; f.Failed > 0 || f.Expiring() {
			return worrying
		}
		return plain
	}
	size := func(q api.QueueStatus) int { return q.Waiting + r.Queues[q.Name].Matched }
	return styledPane("queues", r.Status.Queues, styleOf, size, func(w io.Writer, queues []api.QueueStatus) table {
		t := newTable(w, "QUEUE", "WAITING", "OLDEST", "MATCHED/S", "WAIT", "PING", "EXTRA", "EXPIRED", "FAILED")
		for _, q := range queues {
			f := r.Queues[q.Name]
			wait, ping, extra := means(f)
			t.row(q.Name, strconv.Itoa(q.Waiting), span(q.Oldest), perSecond(f.Matched, f.Seconds), wait, ping, extra, strconv.Itoa(f.Expired), strconv.Itoa(f.Failed))
		}
		return t
	})
}

func datacenterPane(r vitals.Report) pane {
	const barWidth = 12
	styleOf := func(d api.DatacenterStatus) style {
		switch {
		case d.Health == api.Silent:
			return alarming
		case d.Health == api.Drained || vitals.Starved(d):
			return worrying
		case d.Standing || r.Placed[d.Name] > 0:
			return plain
		}
		return faint
	}
	most := 1
	for _, players := range r.Placed {
		most = max(most, players)
	}
	size := func(d api.DatacenterStatus) int { return r.Placed[d.Name] }
	return styledPane("datacenters", r.Status.Datacenters, styleOf, size, func(w io.Writer, datacenters []api.DatacenterStatus) table {
		t := newTable(w, "DATACENTER", "HEALTH", "WAITING", "PLACED/S", strings.Repeat(" ", barWidth), "RUNOFF")
		for _, d := range datacenters {
			bar := strings.Repeat("|", (size(d)*barWidth+most-1)/most)
			t.row(d.Name, string(vitals.Health(d)), strconv.Itoa(d.Waiting), perSecond(size(d), r.All.Seconds), bar, runoffOf(d))
		}
		return t
	})
}

func fleetPane(datacenters []api.DatacenterStatus) pane {
	var fleets []api.DatacenterStatus // one for each version
	for _, d := range datacenters {
		for f := range slices.Chunk(d.Fleet, 1) {
			d.Fleet = f
			fleets = append(fleets, d)
		}
	}
	styleOf := func(d api.DatacenterStatus) style {
		if f := d.Fleet[0]; d.Health == api.Silent {
			return alarming
		} else if f.Ready == 0 && f.Wanted > f.Busy {
			return worrying
		}
		return plain
	}
	return styledPane("fleets", fleets, styleOf, func(d api.DatacenterStatus) int { return d.Fleet[0].Wanted }, fleetTable)
}

func shardPane(shards []api.ShardStatus) pane {
	styleOf := func(s api.ShardStatus) style {
		if s.Problem != "" {
			return alarming
		}
		return plain
	}
	return styledPane("shards", shards, styleOf, func(api.ShardStatus) int { return 0 }, shardTable)
}

func means(f vitals.Flow) (wait, ping, extra string) {
	if f.Matched == 0 {
		return "-", "-", "-"
	}
	players := float64(f.Matched)
	return span(f.Wait / players), fmt.Sprintf("%.0f ms", f.Ping/players), fmt.Sprintf("+%.1f ms", f.ExtraPing/players)
}

func perSecond(n int, seconds float64) string {
	if seconds == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", float64(n)/seconds)
}
