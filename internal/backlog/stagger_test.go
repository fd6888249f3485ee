package backlog

import (
	"testing"
	"time"
)

func TestTheMoreAreTurnedAwayTheLongerTheyWait(t *testing.T) {
	var s Stagger
	now := time.Now()
	for _, c := range []struct {
		after   time.Duration
		refused int
		want    time.Duration
	}{
		{0, 1, time.Second},
		{0, 22_500, time.Second},
		{0, 127_500, 5 * time.Second},
		{2 * time.Second, 1, 3 * time.Second},
		{2 * time.Second, 30_000, 3 * time.Second}, // twice as far apart
		{0, 300_000, 10 * time.Second},
		{11 * time.Second, 1, time.Second},
		{0, 60_000, 2 * time.Second},
	} {
		var got time.Duration
		now = now.Add(c.after)
		for range c.refused {
			got = s.Next(now)
		}
		if got != c.want {
			t.Errorf("%+v: the last is told %v", c, got)
		}
	}
}
