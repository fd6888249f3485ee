package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestRatingsThatAreMissingAreRefusedUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	const ratings, marks, journal, results = "CAUCUS_RATINGS_ranked", "CAUCUS_MARKS", "CAUCUS_JOURNAL_MAIN", 10
	serve := func(t *testing.T, dir string) (*program, ratedRegistry) {
		p := start(t, dir, "serve", "--data", "data", "--listen", freeAddress(), "--http", "")
		return p, ratedRegistry{t, &registrytest.Registry{URL: p.url()}, registrytest.Client(t, p.url()), dir}
	}
	crashed := workspace(t, backedUpConfig)
	p, r := serve(t, crashed)
	for match := range results {
		r.report(match)
	}
	r.refuse("restore --accept-loss --queue ranked", "there is no loss to accept")
	p.kill()

	for name, c := range map[string]struct {
		halved, removed []string
		says            string
		left            int
	}{
		"cut short, with the marks": {halved: []string{ratings, marks}, says: "cut short, from 10 messages to 5", left: 5},
		"gone, with the marks":      {removed: []string{ratings, marks}, says: "went missing"},
		"gone, with the journal":    {removed: []string{ratings, journal}, says: "went missing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(0, os.CopyFS(dir, os.DirFS(crashed)))
			data := filepath.Join(dir, "data")
			for _, stream := range c.halved {
				block := blocksOf(data, stream)[0]
				must(0, os.Truncate(block, must(os.Stat(block)).Size()*55/100))
			}
			for _, stream := range c.removed {
				must(0, os.RemoveAll(folderOf(data, stream)))
			}
			// The first start makes the streams that are gone, which must not hide the loss from the second.
			var p *program
			var r ratedRegistry
			for again := range 2 {
				if again > 0 {
					p.kill()
				}
				p, r = serve(t, dir)
				registrytest.Eventually(t, "the ratings are refused", func() bool {
					found, err := r.client.Ratings(t.Context(), "ranked", "ada")
					if err == nil {
						t.Fatalf("it serves %+v", found.Ratings)
					}
					return errors.Is(err, api.ErrBusy) && strings.Contains(err.Error(), c.says)
				})
			}
			r.run("restore --accept-loss --queue ranked")
			r.report(results)
			p.kill()
			_, r = serve(t, dir)
			if ada, _ := r.played(); ada != c.left+1 {
				t.Errorf("ada has %d matches", ada)
			}
		})
	}
}

func TestANATSServerThatDoesNotFlushIsNamed(t *testing.T) {
	t.Parallel()
	tells := codeBlocks(t, "reliability.md", "conf")[0]
	serve := func(t *testing.T, conf string, streams ...jetstream.StreamConfig) (*program, func() []string) {
		t.Parallel()
		dir := workspace(t, backedUpConfig)
		url := "nats://" + startNATS(t, dir, "own", conf).address
		for _, config := range streams {
			must(must(jetstream.New(registrytest.Connect(t, url))).CreateStream(t.Context(), config))
		}
		p := start(t, dir, "serve", "--nats", url, "--http", "")
		c := registrytest.Client(t, p.url())
		return p, func() (unsafe []string) {
			registrytest.Eventually(t, "status has a problem", func() bool {
				status, _ := c.Status(t.Context()) // it is asked again
				for _, problem := range status.Problems {
					unsafe = append(unsafe, fmt.Sprint(problem.Kind, " ", problem.Where))
				}
				return len(unsafe) > 0
			})
			return unsafe
		}
	}
	const asGuest = "\nno_auth_user: caucus\njetstream {store_dir: store}\n"
	t.Run("it does not tell", func(t *testing.T) {
		p, _ := serve(t, "jetstream {store_dir: store}")
		p.await("does not say whether it flushes.*sync_interval: always")
	})
	t.Run("it tells", func(t *testing.T) {
		_, unsafe := serve(t, strings.Replace(tells, "jetstream {sync_interval: always}", "", 1)+asGuest)
		if got := unsafe(); !slices.Equal(got, []string{"storage_unsafe NATS server own"}) {
			t.Errorf("the problems are %q", got)
		}
	})
	t.Run("it flushes all but one stream", func(t *testing.T) {
		p, unsafe := serve(t, strings.Replace(tells, "jetstream {sync_interval", "no_auth_user: caucus\njetstream {store_dir: store, sync_interval", 1),
			jetstream.StreamConfig{Name: api.AllocationStream, Subjects: []string{api.Allocations.For("*")}, PersistMode: jetstream.AsyncPersistMode})
		if got := unsafe(); !slices.Equal(got, []string{"storage_unsafe stream CAUCUS_ALLOCATIONS"}) || strings.Contains(p.stderr.String(), "does not say") {
			t.Errorf("the problems are %q, and the log:\n%s", got, &p.stderr)
		}
	})
}
