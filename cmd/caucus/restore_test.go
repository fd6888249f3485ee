//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// restoreAmongResults backs a queue up, and restores that while results keep coming. Each result
// that was acknowledged must then be in the registry, or else in the file that undoes the restore.
func restoreAmongResults(t *testing.T, urls, queue string) {
	c, dir, run := registrytest.Client(t, urls), t.TempDir(), fmt.Sprint(time.Now().UnixNano())
	var winners []string // each of one match
	var reported atomic.Int64
	var reporting sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer reporting.Wait()
	defer stop()
	reporting.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			winner := fmt.Sprint(run, "-", len(winners))
			persist(t, func(ctx context.Context) (api.Receipt, error) {
				return c.Report(ctx, queue, api.Result{Match: winner, Teams: [][]string{{winner}, {"loser"}}, Places: []int{1, 2}})
			})
			winners = append(winners, winner)
			reported.Add(1)
		}
	})
	for _, line := range []string{"backup b.zip", "restore --replace --queue " + queue + " b.zip", ""} {
		enough := reported.Load() + 5
		registrytest.Eventually(t, "results are counted", func() bool { return reported.Load() >= enough })
		if line != "" {
			succeed(t, dir, line+" --nats "+urls)
		}
	}
	stop()
	reporting.Wait()

	undone := unratedOnceServed(t, c, queue, winners)
	elsewhere := registrytest.Start(t, fmt.Sprintf("datacenter = [{name = 'west'}]\nqueue = [{name = %q, ratings = true}]", queue))
	succeed(t, dir, "restore --queue "+queue+" --nats "+elsewhere.URL+" "+must(filepath.Glob(filepath.Join(dir, "before-restore-*.zip")))[0])
	if lost := unratedOnceServed(t, registrytest.Client(t, elsewhere.URL), queue, undone); len(lost) > 0 || len(undone) == 0 {
		t.Errorf("of %d results, the restore undid %d, and its file lacks %v", len(winners), len(undone), lost)
	}
	elsewhere.Stop()
}

func unratedOnceServed(t *testing.T, c *client.Client, queue string, players []string) []string {
	persist(t, func(ctx context.Context) (api.Ratings, error) { return c.Ratings(ctx, queue, "anyone") })
	return unrated(t.Context(), c, queue, players)
}

// The second restore is into a registry that has only just started, and so is making its stream.
func TestNoResultFallsBetweenARestoreAndItsUndoFile(t *testing.T) {
	t.Parallel()
	restoreAmongResults(t, startRated(t, t.TempDir()).URL, "ranked")
}

func TestARestoreThatCannotSaveLetsResultsGoOn(t *testing.T) {
	t.Parallel()
	r := startRated(t, t.TempDir())
	r.report(0)
	r.run("backup b.zip")
	r.report(1)
	gone := t.TempDir()
	p := start(t, gone, "restore", "--replace", "--nats", r.URL, filepath.Join(r.dir, "b.zip"))
	must(0, os.Remove(gone)) // long before it has read the file, connected, and waited for the leader
	p.await("could not be saved first")
	if receipt := r.report(2); receipt.Ratings[0].Matches != 3 {
		t.Errorf("then a result gave %+v", receipt)
	}
}
