package match

import (
	"math"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// Estimate returns how many more seconds a ticket in its pools can expect to wait.
func (all *Entries) Estimate(now time.Duration) float64 {
	e := &all.first
	if e.isUnsorted() {
		return all.Preview(e.pool.key.Version, now).EstimatedWait
	}
	return tenths(e.pool.Estimate(&e.ticket, now))
}

// Preview returns what entries that are in no runoff could expect of a version's pools.
func (all *Entries) Preview(version string, now time.Duration) api.Estimate {
	best := api.Estimate{Queue: all.Queue().Name, EstimatedWait: tenths(all.Queue().Rules.Timeout)}
	for e := range all.each {
		t := e.ticket
		t.Arrived = now
		outlook, ok := e.queue.runoffOf(version, now).Preview(&t, now)
		if wait := tenths(outlook.Wait); ok && (best.Datacenter == "" || wait < best.EstimatedWait) {
			best = api.Estimate{
				Queue: e.queue.Name, EstimatedWait: wait,
				Datacenter: e.queue.shard.Sites.All[outlook.Datacenter].Name, Ping: t.Pings[outlook.Datacenter].Milliseconds(),
			}
		}
	}
	return best
}

// runoffOf returns a version's, or an empty one that is not kept.
func (q *Queue) runoffOf(version string, now time.Duration) *runoff.Pool {
	if p := q.pools[version]; p != nil {
		return p.Pool
	}
	return q.newRunoff(version, now)
}

func tenths(d time.Duration) float64 { return math.Round(d.Seconds()*10) / 10 }
