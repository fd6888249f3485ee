package node

import "testing"

func TestTheCollectorIsPacedByWhatItScans(t *testing.T) {
	for _, c := range []struct {
		live, scanned uint64 // MiB
		want          int
	}{{0, 0, 400}, {10, 5, 400}, {100, 20, 155}, {300, 20, 15}, {600, 400, 100}, {5000, 20, 5}} {
		if got := gcPercent(c.live<<20, c.scanned<<20); got != c.want {
			t.Errorf("with %d MiB live, of which %d are scanned: %d%%, not %d%%", c.live, c.scanned, got, c.want)
		}
	}
}
