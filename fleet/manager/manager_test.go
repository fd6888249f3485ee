package manager_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/registry/api"
)

func fleetOf(ready int) *simulated.Provider {
	return simulated.New(simulated.Config{Versions: []string{"1"}, Ready: ready, MatchLength: time.Hour})
}

func managed(t *testing.T, provider manager.Provider) *registry {
	t.Parallel()
	r := newRegistry(t)
	manage(t, provider, r)
	return r
}

func wantBusy(t *testing.T, provider manager.Provider, want int) {
	t.Helper()
	if got := provider.Servers()[0].Busy; got != want {
		t.Errorf("%d servers are busy, want %d", got, want)
	}
}

func TestEachMatchGetsItsOwnServerUntilNoneIsLeft(t *testing.T) {
	r := managed(t, fleetOf(2))
	r.allocate(allocation("a"))
	r.allocate(allocation("b"))
	a, b := r.answer(keep), r.answer(keep)
	if a.Address == "" || a.Server == b.Server || a.Secret == b.Secret || len(a.Secret) < 26 {
		t.Errorf("confirmed %+v and %+v", a, b)
	}
	r.awaitReport(0, 2)

	r.allocate(allocation("c"))
	if c := r.answer(release); c != (api.Confirmation{Match: "c", Refused: manager.ErrFull.Error()}) {
		t.Errorf("with no server left, got %+v", c)
	}
	r.awaitAcknowledged(3)
}

func TestAProviderIsAskedInItsOwnSpellingOfAVersion(t *testing.T) {
	fleet := simulated.New(simulated.Config{Versions: []string{"1\n"}, MatchLength: time.Hour})
	r := managed(t, fleet)
	eventually(t, "it has scaled", func() bool {
		r.scale("main", 1)
		return fleet.Servers()[0].Ready == 1
	})
	r.allocate(allocation("a"))
	if c := r.answer(keep); c.Address == "" {
		t.Errorf("got %+v", c)
	}
}

func TestAConfirmationIsRepeatedUntilItHasAVerdict(t *testing.T) {
	fleet := fleetOf(2)
	r := managed(t, fleet)
	r.allocate(allocation("a"))
	first := r.answer(silence)
	for _, reply := range []func(api.Confirmation) any{
		func(api.Confirmation) any { return api.Refusal{Error: api.ErrBusy.Errorf("later")} },
		func(api.Confirmation) any { return struct{}{} },
		keep,
	} {
		if again := r.answer(reply); again != first {
			t.Fatalf("%+v was repeated as %+v", first, again)
		}
	}
	r.awaitAcknowledged(1)
	wantBusy(t, fleet, 1)
}

func TestTheServerOfAnAbandonedMatchIsReleased(t *testing.T) {
	fleet := fleetOf(1)
	r := managed(t, fleet)
	r.allocate(allocation("a"))
	r.answer(release)
	r.awaitAcknowledged(1)
	wantBusy(t, fleet, 0)
}

func TestASuccessorConfirmsTheSameServer(t *testing.T) {
	t.Parallel()
	r, fleet := newRegistry(t), fleetOf(2)
	stop := manage(t, fleet, r)
	r.allocate(allocation("a"))
	first := r.answer(silence)
	stop()

	manage(t, fleet, r)
	if again := r.answer(keep); again != first {
		t.Errorf("%+v was repeated as %+v", first, again)
	}
	wantBusy(t, fleet, 1)
}

// A forgetful provider takes a server and then fails to say so.
type forgetful struct{ *simulated.Provider }

func (f forgetful) Allocate(ctx context.Context, roster join.Roster) (manager.Server, error) {
	_, err := f.Provider.Allocate(ctx, roster)
	return manager.Server{}, errors.Join(err, errors.New("timed out"))
}

func TestAServerLostInAFailedCallIsReleasedUnlessPlayersWereSentThere(t *testing.T) {
	fleet := fleetOf(2)
	r := managed(t, forgetful{fleet})
	r.allocate(allocation("orphan"))
	if c := r.answer(release); c.Refused != "timed out" {
		t.Errorf("got %+v", c)
	}
	r.awaitAcknowledged(1)
	wantBusy(t, fleet, 0)

	r.allocate(allocation("confirmed before a restart"))
	r.answer(keep)
	r.awaitAcknowledged(2)
	wantBusy(t, fleet, 1)
}

func TestUselessAllocationsTakeNoServer(t *testing.T) {
	fleet := fleetOf(9)
	r := managed(t, fleet)
	late, unmanaged, misdirected := allocation("late"), allocation("unmanaged"), allocation("misdirected")
	late.ConfirmWithin, unmanaged.Confirm, misdirected.Confirm = -1, "", api.DrainSubject
	for _, a := range []any{late, unmanaged, misdirected, "not an allocation"} {
		r.publish(api.Allocations.For(place), a)
	}
	r.awaitAcknowledged(4)
	wantBusy(t, fleet, 0)
}

func TestItFollowsTheLargestSignalAndOutlivesEitherRegistry(t *testing.T) {
	t.Parallel()
	centre, region := newRegistry(t), newRegistry(t)
	manage(t, fleetOf(0), centre, region)
	centre.scale("ranked", 5)
	centre.scale("casual", 3)
	centre.awaitReport(5, 0)
	region.scale("ranked", 2)
	centre.scale("ranked", 1)
	centre.awaitReport(3, 0)

	centre.stop()
	region.allocate(allocation("regional"))
	region.answer(keep)
	region.awaitReport(2, 1)

	centre.start()
	centre.awaitReport(2, 1)
	centre.allocate(allocation("central"))
	if c := centre.answer(keep); c.Address == "" {
		t.Errorf("after the centre lost its disk, got %+v", c)
	}
}

func TestALostConsumerIsMadeAgain(t *testing.T) {
	r := managed(t, fleetOf(1))
	check(t, r.stream.DeleteConsumer(t.Context(), "fleet-oregon"))
	eventually(t, "it is back", func() bool {
		_, err := r.stream.Consumer(t.Context(), "fleet-oregon")
		return err == nil
	})
	r.allocate(allocation("a"))
	r.answer(keep)
}

func BenchmarkAllocate(b *testing.B) {
	const window = 512
	r := newRegistry(b)
	manage(b, fleetOf(b.N), r)
	b.ResetTimer()
	for i := range b.N + window {
		if i < b.N {
			r.allocate(allocation(strconv.Itoa(i)))
		}
		if i >= window {
			r.answer(keep)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "matches/s")
}
