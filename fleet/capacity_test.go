package fleet_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/fleet"
)

func tenOfEach() fleet.Report { return fleet.Report{"old": {Ready: 10}, "new": {Ready: 10}} }

func wantFree(t *testing.T, c *fleet.Capacity, after time.Duration, version string, want int) {
	t.Helper()
	if got := c.Free(epoch+after, version); got != want {
		t.Errorf("after %v, %d servers of %q are free, want %d", after, got, version, want)
	}
}

func TestOnlyReadyServersInAFreshReportAreFree(t *testing.T) {
	var c fleet.Capacity
	wantFree(t, &c, 0, "new", 0)
	c.Report(epoch, fleet.Report{"new": {Ready: 2, Busy: 7}, "old": {Busy: 1, Starting: 4}})
	wantFree(t, &c, 0, "new", 2)
	wantFree(t, &c, 0, "old", 0)
	wantFree(t, &c, 0, "unlisted", 0)
	wantFree(t, &c, fleet.Silence, "new", 0)
}

func TestAClaimHoldsItsServerUntilAReportAccountsForIt(t *testing.T) {
	var c fleet.Capacity
	c.Claim("new") // as after a restart, before any report
	c.Report(epoch, tenOfEach())
	c.Claim("new")
	wantFree(t, &c, 0, "new", 8)
	c.Confirmed("new")
	wantFree(t, &c, 0, "new", 8)
	c.Report(epoch, fleet.Report{"new": {Ready: 9, Busy: 1}})
	wantFree(t, &c, 0, "new", 8)
	c.Unclaim("new")
	wantFree(t, &c, 0, "new", 9)
}

func TestARefusalRestsOneVersionThenOneMatchTriesIt(t *testing.T) {
	var c fleet.Capacity
	c.Report(epoch, tenOfEach())
	for range 5 {
		c.Claim("new")
	}
	for range 5 {
		c.Refused(epoch, "new")
	}
	wantFree(t, &c, 0, "new", 0)
	wantFree(t, &c, 0, "old", 10)

	const pause = 250 * time.Millisecond // five refusals at once count as one
	wantFree(t, &c, pause, "new", 1)
	c.Claim("new")
	wantFree(t, &c, pause, "new", 0)
	c.Refused(epoch+pause, "new")
	wantFree(t, &c, 3*pause-1, "new", 0)
	wantFree(t, &c, 3*pause, "new", 1)
	c.Claim("new")
	c.Confirmed("new")
	wantFree(t, &c, 3*pause, "new", 9)
}

func TestAManagerThatReportsButNeverConfirmsIsSkipped(t *testing.T) {
	var c fleet.Capacity
	var tried []time.Duration
	for after := time.Duration(0); after < 2*time.Minute; after += time.Second {
		c.Report(epoch+after, tenOfEach())
		if c.Free(epoch+after, "new") > 0 {
			tried = append(tried, after)
			c.Claim("new")
			c.Unanswered(epoch+after, "new")
			wantFree(t, &c, after, "old", 0)
		}
	}
	if len(tried) != 6 || tried[5]-tried[4] != 30*time.Second {
		t.Errorf("tried at %v, want pauses that double from 5 s and stop at 30 s", tried)
	}
}

func TestFreeChangesOnlyWhenNextChangeSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c fleet.Capacity
		now, version := epoch, rapid.SampledFrom([]string{"old", "new"})
		t.Repeat(map[string]func(*rapid.T){
			"report":     func(*rapid.T) { c.Report(now, tenOfEach()) },
			"claim":      func(t *rapid.T) { c.Claim(version.Draw(t, "version")) },
			"confirmed":  func(t *rapid.T) { c.Confirmed(version.Draw(t, "version")) },
			"refused":    func(t *rapid.T) { c.Refused(now, version.Draw(t, "version")) },
			"unanswered": func(t *rapid.T) { c.Unanswered(now, version.Draw(t, "version")) },
			"wait": func(t *rapid.T) {
				v := version.Draw(t, "version")
				later := now + time.Duration(rapid.IntRange(1, 6000).Draw(t, "ms"))*time.Millisecond
				next, due := c.NextChange(now)
				if due && next <= now {
					t.Fatalf("the next change is %v in the past", now-next)
				}
				if (!due || later < next) && c.Free(later, v) != c.Free(now, v) {
					t.Fatalf("Free went from %d to %d unannounced", c.Free(now, v), c.Free(later, v))
				}
				now = later
			},
		})
	})
}
