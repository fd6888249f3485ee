package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/view/vitals"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "Show the load on each datacenter and queue",
		Description: `WAITING counts the players whose first choice a datacenter is. RUNOFF says whether
enough play there to keep it standing and, if not, where they go instead. EXTRA is
the mean ping over the players' best datacenter. Totals count from each leader's
takeover. It exits with 1 if a shard has no leader, or a problem is critical.

Example:
  caucus status --nats nats://127.0.0.1:4222 --json`,
		Flags:  append(connectFlags(), jsonFlag()),
		Action: withClient(status),
	}
}

func status(c *cli.Context, registry *client.Client) error {
	s, err := once(c, registry.Status)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, s)
	} else {
		err = printStatus(c.App.Writer, s)
	}
	if i := slices.IndexFunc(s.Shards, func(shard api.ShardStatus) bool { return shard.Leader == "" }); i >= 0 {
		return fmt.Errorf("shard %s is not serving: %s", s.Shards[i].Name, s.Shards[i].Problem)
	}
	if problems := vitals.Problems(s); len(problems) > 0 && problems[0].Severity == vitals.Critical {
		return errors.New(problems[0].Text)
	}
	return err
}

func printStatus(w io.Writer, s api.Status) error {
	for _, problem := range vitals.Problems(s) {
		fmt.Fprintln(w, concernLine(problem).text)
	}
	if len(s.Problems) > 0 {
		fmt.Fprintln(w)
	}
	var tables []table
	add := func(hasRows bool, t table) {
		if hasRows {
			tables = append(tables, t)
		}
	}
	add(len(s.Datacenters) > 0, datacenterTable(w, s.Datacenters))
	add(slices.ContainsFunc(s.Datacenters, func(d api.DatacenterStatus) bool { return len(d.Fleet) > 0 }), fleetTable(w, s.Datacenters))
	hosts := vitals.Hosts(s)
	add(len(hosts) > 0, hostTable(w, hosts))
	add(len(s.Queues) > 0, queueTable(w, s))
	add(len(vitals.Offers(s)) > 0, offerTable(w, s))
	add(slices.ContainsFunc(s.Queues, func(q api.QueueStatus) bool { return q.Running != nil }), runningTable(w, s.Queues))
	add(true, shardTable(w, s.Shards))
	for i, t := range tables {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := t.Flush(); err != nil {
			return err
		}
	}
	if len(s.Drains) > 0 {
		fmt.Fprintln(w)
		printDrains(w, s.Drains)
	}
	return nil
}

func datacenterTable(w io.Writer, datacenters []api.DatacenterStatus) table {
	t := newTable(w, "DATACENTER", "HEALTH", "WAITING", "MATCHES", "PLAYERS", "PING", "EXTRA", "RUNOFF")
	for _, d := range datacenters {
		ping, extra := "-", "-"
		if d.Players > 0 {
			ping, extra = fmt.Sprintf("%.0f ms", d.Ping), fmt.Sprintf("+%.1f ms", d.ExtraPing)
		}
		t.row(d.Name, string(vitals.Health(d)), strconv.Itoa(d.Waiting), strconv.Itoa(d.Matches), strconv.Itoa(d.Players), ping, extra, runoffOf(d))
	}
	return t
}

func runoffOf(d api.DatacenterStatus) string {
	if d.Host != "" {
		return vitals.Verdict(d) + " -> " + d.Host
	}
	return vitals.Verdict(d)
}

func fleetTable(w io.Writer, datacenters []api.DatacenterStatus) table {
	t := newTable(w, "FLEET", "VERSION", "READY", "BUSY", "STARTING", "WANTED", "WHY")
	for _, d := range datacenters {
		for _, f := range d.Fleet {
			t.row(withKind(d.Name, f.Kind), f.Version, strconv.Itoa(f.Ready), strconv.Itoa(f.Busy), strconv.Itoa(f.Starting), strconv.Itoa(f.Wanted), f.Reason)
		}
	}
	return t
}

func withKind(name, kind string) string {
	if kind == "" {
		return name
	}
	return name + " (" + kind + ")"
}

func hostTable(w io.Writer, hosts []api.HostStatus) table {
	t := newTable(w, "HOST", "HEALTH", "READY", "BUSY", "STARTING", "WANTED", "LIMIT", "VERSIONS")
	for _, h := range hosts {
		limit := "-"
		if h.Limit > 0 {
			limit = strconv.Itoa(h.Limit)
		}
		t.row(withKind(h.Name, h.Kind), string(h.Health), strconv.Itoa(h.Ready), strconv.Itoa(h.Busy), strconv.Itoa(h.Starting),
			strconv.Itoa(h.Wanted), limit, model.Listed(h.Versions))
	}
	return t
}

func queueTable(w io.Writer, s api.Status) table {
	t := newTable(w, "QUEUE", "WAITING", "OLDEST", "WAIT P50", "P95", "P99", "MATCHES", "MATCHED", "CANCELLED", "EXPIRED", "FAILED", "STATE")
	for _, q := range s.Queues {
		t.row(q.Name, waitingFor(q), spanOver(q.Waiting+q.AlsoWaiting, q.Oldest),
			spanOver(q.Matched, q.WaitP50), spanOver(q.Matched, q.WaitP95), spanOver(q.Matched, q.WaitP99),
			strconv.Itoa(q.Matches), strconv.Itoa(q.Matched), strconv.Itoa(q.Cancelled), strconv.Itoa(q.Expired), strconv.Itoa(q.Failed),
			vitals.QueueState(s, q))
	}
	return t
}

func waitingFor(q api.QueueStatus) string {
	if q.AlsoWaiting > 0 {
		return fmt.Sprintf("%d (+%d)", q.Waiting, q.AlsoWaiting)
	}
	return strconv.Itoa(q.Waiting)
}

func offerTable(w io.Writer, s api.Status) table {
	t := newTable(w, "MODE", "CHOICE", "WANTED", "PLAYED", "STANDS IN")
	for _, o := range vitals.Offers(s) {
		if o.Attribute == "" {
			t.row(o.Queue, "any", "-", "-", vitals.Where(o))
		} else {
			t.row(o.Queue, o.Attribute+" "+o.Value, fmt.Sprintf("%.0f%%", 100*o.Wanted), fmt.Sprintf("%.0f%%", 100*o.Played), vitals.Where(o))
		}
	}
	return t
}

// spanOver shows a dash for a time that was measured over no players.
func spanOver(players int, seconds float64) string {
	if players == 0 {
		return "-"
	}
	return span(seconds)
}

func shardTable(w io.Writer, shards []api.ShardStatus) table {
	t := newTable(w, "SHARD", "LEADER", "FOR", "STATE")
	for _, s := range shards {
		leader, leading := "-", "-"
		if s.Leader != "" {
			leader, leading = s.Leader, (time.Duration(s.Leading) * time.Second).String()
		}
		t.row(s.Name, leader, leading, cmp.Or(s.Problem, "serving"))
	}
	return t
}

func runningTable(w io.Writer, queues []api.QueueStatus) table {
	t := newTable(w, "RUNNING", "SERVERS", "PLAYERS", "RESERVED", "DROPPED IN", "WORLD")
	for _, q := range queues {
		if q.Running == nil {
			continue
		}
		r, world := q.Running, "-"
		if w := r.World; w != nil {
			world = fmt.Sprintf("%s in %s; %d moved, %d stranded; %s in flight, %d aborted",
				count(w.Groups, "group"), count(w.Zones, "zone"), w.Moved, w.Stranded, count(w.Migrating, "migration"), w.Aborted)
		}
		t.row(q.Name, strconv.Itoa(r.Servers), strconv.Itoa(r.Players), strconv.Itoa(r.Reserved), strconv.Itoa(r.Placed), world)
	}
	return t
}
