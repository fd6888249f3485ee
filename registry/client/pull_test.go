package client

import (
	"testing"
	"time"
)

func TestAPullGrowsOnlyWhileItsReaderKeepsUp(t *testing.T) {
	const quick = 100 * time.Millisecond
	for name, c := range map[string]struct {
		pull
		took time.Duration
		want int
	}{
		"full":           {pull{256, 256, 1 << 16}, quick, 512},
		"at its largest": {pull{8192, 8192, 2 << 20}, quick, 8192},
		"cut short":      {pull{1024, 9, 1 << 12}, quick, 1024},
		"slow":           {pull{1024, 1024, 1 << 18}, 3 * time.Second, 512},
		"slow and small": {pull{256, 256, 1 << 16}, time.Minute, 256},
		"large enough":   {pull{1024, 1024, 6 << 20}, quick, 1024},
		"too large":      {pull{1024, 1024, 20 << 20}, quick, 512},
	} {
		if got := c.nextSize(c.took); got != c.want {
			t.Errorf("%s: the next is of %d, want %d", name, got, c.want)
		}
	}
}
