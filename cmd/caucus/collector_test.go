package main

import "testing"

func TestTheCollectorIsPacedByWhatItScans(t *testing.T) {
	for _, c := range []struct {
		live, scanned uint64 // MiB
		want          int
	}{{0, 0, 200}, {10, 5, 200}, {300, 20, 20}, {600, 400, 100}, {5000, 20, 10}} {
		if got := gcPercent(c.live<<20, c.scanned<<20); got != c.want {
			t.Errorf("with %d MiB live, of which %d are scanned: %d%%, not %d%%", c.live, c.scanned, got, c.want)
		}
	}
}
