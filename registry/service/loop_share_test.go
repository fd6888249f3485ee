package service

import (
	"math"
	"testing"
	"time"
)

func TestRequestsGetHalfOfABusyLoopOrAQuarterBesideABacklog(t *testing.T) {
	const turn = 2 * time.Millisecond
	for clearing, want := range map[bool]float64{false: 0.5, true: 0.25} {
		for _, batch := range []time.Duration{turn / 200, turn / 10, turn} {
			var share loopShare
			var serving, all, unserved time.Duration
			for all < time.Second {
				if share.mayAdvance() {
					share.advanced(turn, clearing)
					all, unserved = all+turn, unserved+turn
				}
				if unserved > clearingShare*batch+turn {
					t.Fatalf("requests waited %v after a batch of %v", unserved, batch)
				}
				if share.mayServe() {
					share.served(batch)
					all, serving, unserved = all+batch, serving+batch, 0
				}
			}
			if got := serving.Seconds() / all.Seconds(); math.Abs(got-want) > 0.01 {
				t.Errorf("in batches of %v, requests get %.2f of the loop; clearing: %v", batch, got, clearing)
			}
		}
	}
}
