//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

const (
	sampleEvery = 250 * time.Millisecond
	// mayHideFor is how long clients may go unserved while all say that they are ready.
	mayHideFor = 8 * time.Second
)

var prober = &http.Client{Timeout: 2 * time.Second}

func isReady(web string) bool {
	response, err := prober.Get("http://" + web + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// problems returns what a process's page lists, and nothing if it does not answer.
func problems(web string) []api.Problem {
	response, err := prober.Get("http://" + web + "/state.json")
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var state struct{ Status api.Status }
	_ = json.NewDecoder(response.Body).Decode(&state) // it is no JSON while the process starts
	return state.Status.Problems
}

func (c *cluster) problems() (all []api.Problem) {
	for _, web := range c.web {
		all = append(all, problems(web)...)
	}
	return all
}

// expectProblem returns once some page shows a problem of this kind.
func (c *cluster) expectProblem(kind string) {
	const within = 20 * time.Second
	for began := time.Now(); !slices.ContainsFunc(c.problems(), func(p api.Problem) bool { return p.Kind == kind }); time.Sleep(sampleEvery) {
		if time.Since(began) > within {
			c.t.Errorf("no page shows %s after %v; they show %+v", kind, within, c.problems())
			return
		}
	}
}

// A sample is what a client of one node got from one shard, and whether a load
// balancer would have sent it there: the node was ready, and some registry said that it served the shard.
type sample struct{ served, ready bool }

// A healthWatch has a client on each node, which never moves to another.
type healthWatch struct {
	*cluster
	mu      sync.Mutex
	samples map[string][]sample // since the last audit, by node and shard
}

func watchHealth(c *cluster) *healthWatch {
	w := &healthWatch{cluster: c, samples: map[string][]sample{}}
	var sampling sync.WaitGroup
	c.t.Cleanup(sampling.Wait)
	for _, node := range chaosNodes {
		conn := registrytest.Connect(c.t, c.listen[node], throughRelays...)
		sampling.Go(func() {
			for every := time.Tick(sampleEvery); c.t.Context().Err() == nil; <-every {
				for _, shard := range chaosShards {
					sampling.Go(func() { w.sample(conn, node, shard) })
				}
			}
		})
	}
	return w
}

func (w *healthWatch) sample(conn *nats.Conn, node, shard string) {
	request := fmt.Appendf(nil, `{"player":"watch-%s","version":"watch-%[1]s","pings":{"west":1}}`, node)
	reply, err := conn.Request("caucus.register."+shard, request, prober.Timeout)
	s := sample{served: err == nil && bytes.Contains(reply.Data, []byte(`"queued"`))}
	s.ready = isReady(w.web[node]) && (s.served || w.saysItServes(shard))

	w.mu.Lock()
	defer w.mu.Unlock()
	key := fmt.Sprintf("node %s, shard %s", node, shard)
	w.samples[key] = append(w.samples[key], s)
}

// saysItServes is false when the alert for a shard would fire. All stay ready in an outage that all share.
func (c *cluster) saysItServes(shard string) bool {
	for _, web := range c.web {
		if response, err := prober.Get("http://" + web + "/metrics"); err == nil {
			metrics, _ := io.ReadAll(response.Body)
			if response.Body.Close(); bytes.Contains(metrics, fmt.Appendf(nil, "caucus_ready{shard=%q} 1", shard)) {
				return true
			}
		}
	}
	return false
}

// audit checks that the last fault did not hide, and that no alarm outlasts it.
func (w *healthWatch) audit(fault string) {
	registrytest.Eventually(w.t, "every node's clients are served, and it is ready", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		well := 0
		for _, samples := range w.samples {
			if samples[len(samples)-1] == (sample{true, true}) {
				well++
			}
		}
		return well == len(chaosNodes)*len(chaosShards)
	})
	for began := time.Now(); !isReady(w.web["x"]) || !isReady(w.web["y"]) || len(w.problems()) > 0; time.Sleep(sampleEvery / 2) {
		if time.Since(began) > time.Minute {
			w.t.Fatalf("%s: a minute later x or y is not ready, or the pages still show %+v", fault, w.problems())
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	for key, samples := range w.samples {
		if hidesFault(samples) {
			w.t.Errorf("%s: %s: a third of the requests failed for %v, and all said that they were ready", fault, key, mayHideFor)
		}
	}
	clear(w.samples)
}

// hidesFault reports whether failures went on through all of some stretch that was ready throughout.
func hidesFault(samples []sample) bool {
	const stretch = int(mayHideFor / sampleEvery)
	failing := func(part []sample) bool {
		failed := 0
		for _, s := range part {
			if !s.ready {
				return false
			} else if !s.served {
				failed++
			}
		}
		return 3*failed >= len(part)
	}
	for from := range len(samples) - stretch + 1 {
		hidden := true
		for quarter := range slices.Chunk(samples[from:from+stretch], stretch/4) {
			hidden = hidden && failing(quarter)
		}
		if hidden {
			return true
		}
	}
	return false
}

func TestWhatCountsAsAHiddenFault(t *testing.T) {
	well, hidden, shown := sample{true, true}, sample{false, true}, sample{}
	for name, c := range map[string]struct {
		samples []sample
		want    bool
	}{
		"silence":          {slices.Repeat([]sample{hidden}, 32), true},
		"half of requests": {slices.Repeat([]sample{hidden, well}, 16), true},
		"a failover":       {slices.Concat(slices.Repeat([]sample{hidden}, 16), slices.Repeat([]sample{well}, 32)), false},
		"an honest outage": {slices.Concat(slices.Repeat([]sample{hidden}, 12), slices.Repeat([]sample{shown}, 80)), false},
	} {
		if got := hidesFault(c.samples); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
