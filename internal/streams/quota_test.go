package streams

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestALoneJournalGetsAThirdAndLeavesRoomForRatings(t *testing.T) {
	q, needs := quota{512 * mebibyte, unlimited}, []Need{Log("journal", 16), Recent("allocations", "", 1024*mebibyte)}
	sizes, err := q.divide(needs, nil)
	if err != nil || sizes["journal"]/mebibyte != 170 || sizes["journal"]+sizes["allocations"] != q.total {
		t.Fatal(sizes, err)
	}
	later, err := q.divide(append(needs, Log("ratings", 8)), sizes)
	if err != nil || later["journal"] != sizes["journal"] || later["ratings"]/mebibyte != 85 {
		t.Error(later, err)
	}
}

func TestAQuotaIsDividedWithinEveryBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := func(label string) int64 {
			return rapid.OneOf(rapid.Int64Range(1, 4096*mebibyte), rapid.Just[int64](unlimited)).Draw(t, label)
		}
		q, has, least, fits := quota{size("total"), size("each")}, map[string]int64{}, int64(0), true
		needs := make([]Need, rapid.IntRange(1, 8).Draw(t, "streams"))
		for i := range needs {
			name, megabytes := fmt.Sprint(i), rapid.Int64Range(1, 32).Draw(t, "megabytes")
			has[name] = rapid.Int64Range(-1, 64).Draw(t, "has") * mebibyte
			if needs[i] = Recent(name, "", megabytes*mebibyte); rapid.Bool().Draw(t, "log") {
				needs[i] = Log(name, megabytes)
				least += max(0, has[name]-needs[i].Least)
			}
			least, fits = least+needs[i].Least, fits && needs[i].Least <= q.each
		}

		sizes, err := q.divide(needs, has)
		if fits = fits && least <= q.total; fits != (err == nil) || !fits && !errors.Is(err, ErrLimit) {
			t.Fatalf("they need %d, and got %v", least, err)
		} else if !fits {
			return
		}
		var total int64
		for _, n := range needs {
			got, kept := sizes[n.Stream], int64(0)
			if total += got; n.Log {
				kept = has[n.Stream]
			}
			if got < max(n.Least, kept) || got > max(min(n.Most, q.each), kept) {
				t.Errorf("%+v, which had %d, got %d", n, has[n.Stream], got)
			}
		}
		if total > q.total {
			t.Errorf("they got %d in all", total)
		}
		if again, err := q.divide(needs, sizes); !maps.Equal(again, sizes) {
			t.Errorf("the next process makes %v into %v, %v", sizes, again, err)
		}
	})
}
