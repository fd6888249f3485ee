package datacenter

import (
	"slices"
	"testing"
)

func TestPingOfKeepsTenthsAndRoundsTheRestUp(t *testing.T) {
	for tenths := range Ping(20_000) {
		if got := PingOf(tenths.Milliseconds()); got != tenths {
			t.Fatalf("PingOf(%v) = %d tenths", tenths.Milliseconds(), got)
		}
	}
	if got := PingOf(180.01); got <= 180*Millisecond {
		t.Errorf("180.01 ms became %v ms, which is within a max_ping of 180", got.Milliseconds())
	}
	if got := PingOf(9999); got != Unreachable {
		t.Errorf("9999 ms became %v ms, want Unreachable", got.Milliseconds())
	}
}

func TestBestBreaksTiesInConfigOrder(t *testing.T) {
	if id, ping := (Pings{Unreachable, 200, 200}).Best(); id != 1 || ping != 200 {
		t.Errorf("Best() = %d, %d", id, ping)
	}
	if _, ping := NoPings(3).Best(); ping != Unreachable {
		t.Errorf("the best of no pings is %d", ping)
	}
}

func TestAPartyHasItsWorstMembersPings(t *testing.T) {
	party := Pings{100, 500, 300}
	party.Worsen(Pings{200, 400, Unreachable})
	if want := (Pings{200, 500, Unreachable}); !slices.Equal(party, want) {
		t.Errorf("got %v, want %v", party, want)
	}
}

func TestNamesMatchWithoutRegardToCase(t *testing.T) {
	directory := NewDirectory("oregon", "Salt-Lake")
	if id, ok := directory.Find("SALT-lake"); !ok || directory.Name(id) != "Salt-Lake" {
		t.Errorf("Find = %d, %v", id, ok)
	}
	if _, ok := directory.Find("mars"); ok {
		t.Error("found a datacenter that is not listed")
	}
}
