package service_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

// A journal that filled its stream could never be trimmed, as that takes a checkpoint.
func TestABoundedJournalTurnsTicketsAwayBeforeItIsFull(t *testing.T) {
	t.Parallel()
	url := registrytest.NATS(t)
	js, _ := jetstream.New(registrytest.Connect(t, url))
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: journal.StreamName("main"), Subjects: []string{"caucus.journal.main"}, MaxBytes: 2 << 20, Discard: jetstream.DiscardNew,
	}); err != nil {
		t.Fatal(err)
	}
	const config = "datacenter = [{name = 'west'}]\nqueue = [{name = 'duel', shard = 'main', lease = '10m'}]"
	first, client := registrytest.Join(t, url, config), registrytest.Client(t, url)
	register := func(n int64) error {
		player := fmt.Sprint("player-", n) // nobody shares a version, and so nobody is matched
		_, err := client.Register(t.Context(), "duel", api.Registration{
			Player: player, Version: player, Pings: map[string]float64{"west": 9}, Data: fmt.Appendf(nil, "%q", strings.Repeat("x", 500)),
		})
		return err
	}

	var tried, taken atomic.Int64
	var crowd sync.WaitGroup
	for range 8 {
		crowd.Go(func() {
			for n := tried.Add(1); n <= 4000; n = tried.Add(1) { // more than the stream could hold
				if err := register(n); err == nil {
					taken.Add(1)
				} else if !errors.Is(err, api.ErrBusy) || strings.Contains(err.Error(), "cannot write") {
					t.Error(err)
					return
				}
			}
		})
	}
	crowd.Wait()
	if err := register(0); taken.Load() < 300 || err == nil || !strings.Contains(err.Error(), "no room for more tickets") {
		t.Fatalf("%d tickets were taken, and then one got %v", taken.Load(), err)
	}

	first.Stop()
	registrytest.Join(t, url, config)
	registrytest.Eventually(t, "the next leader renews a ticket", func() bool { return register(1) == nil })
}
