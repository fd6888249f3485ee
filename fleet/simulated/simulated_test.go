package simulated_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/registry/api"
)

func roster(match string) join.Roster { return join.Roster{Match: api.Match{ID: match, Version: "1"}} }

func Example() {
	fleet := simulated.New(simulated.Config{Versions: []string{"1"}, Ready: 2, Boot: time.Minute, MatchLength: time.Hour})
	fleet.Scale("1", 5)
	_, err := fleet.Allocate(context.Background(), roster("m-1"))
	fmt.Printf("%+v %v\n", fleet.Servers(), err)
	// Output: [{Version:1 Ready:1 Busy:1 Starting:3}] <nil>
}

func TestServersBootPlayOneMatchAndExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := simulated.New(simulated.Config{Versions: []string{"1"}, Boot: time.Minute, MatchLength: 10 * time.Minute})
		after := func(d time.Duration, ready, busy, starting int) {
			t.Helper()
			time.Sleep(d)
			if got := fleet.Servers()[0]; got != (api.Servers{Version: "1", Ready: ready, Busy: busy, Starting: starting}) {
				t.Fatalf("got %+v", got)
			}
		}
		fleet.Scale("1", 3)
		after(59*time.Second, 0, 0, 3)
		if _, err := fleet.Allocate(t.Context(), roster("early")); !errors.Is(err, manager.ErrFull) {
			t.Errorf("before the boot: %v", err)
		}
		after(time.Second, 3, 0, 0)
		for _, match := range []string{"played", "played", "released"} {
			if _, err := fleet.Allocate(t.Context(), roster(match)); err != nil {
				t.Fatal(err)
			}
		}
		_ = fleet.Release(t.Context(), "released")
		after(0, 1, 1, 1)
		fleet.Scale("1", 2)
		after(0, 1, 1, 0)
		fleet.Scale("1", 0)
		after(9*time.Minute, 0, 1, 0)
		after(time.Minute, 0, 0, 0)
	})
}

func TestAShareCrashesAndTheRestEndEvenAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		open := func() *simulated.Provider {
			outbox, err := manager.OpenOutbox(dir)
			if err != nil {
				t.Fatal(err)
			}
			return simulated.New(simulated.Config{Versions: []string{"1"}, Ready: 20, MatchLength: time.Minute, Crashes: 0.25, Outbox: outbox})
		}
		expect := func(fleet *simulated.Provider, crashed, finished int) {
			t.Helper()
			fleet.Servers()
			got := map[api.How]int{}
			for _, e := range fleet.Outbox().Waiting() {
				got[e.How]++
			}
			if got[api.Crashed] != crashed || got[api.Finished] != finished {
				t.Errorf("the endings are %v", got)
			}
		}
		fleet := open()
		for i := range 20 {
			if _, err := fleet.Allocate(t.Context(), roster(fmt.Sprint(i))); err != nil {
				t.Fatal(err)
			}
		}
		_ = fleet.Release(t.Context(), "0")
		expect(fleet, 5, 0)
		if _, err := fleet.Allocate(t.Context(), roster("3")); !errors.Is(err, manager.ErrEnded) {
			t.Errorf("a match that has crashed got %v", err)
		}
		expect(open(), 5, 14)
		time.Sleep(time.Minute)
		expect(fleet, 5, 14)
	})
}
