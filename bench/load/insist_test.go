package load

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestATicketIsRepeatedUntilItIsTakenAndCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in insister
		var sent atomic.Int64
		in.ask(0, func() { sent.Add(1) })
		for _, step := range []struct {
			reply   string
			settles bool
			pause   time.Duration
			sent    int64
		}{
			{`{"error":{"code":"busy","retry_after":2}}`, false, 1900 * time.Millisecond, 1},
			{`{"error":{"code":"busy","retry_after":2}}`, false, 4 * time.Second, 2},
			{"", false, replyWithin + 2*leastPause, 4}, // nobody listened, and then there was silence
			{`{"state":"queued"}`, true, time.Minute, 4},
			{`{"state":"queued"}`, false, time.Minute, 4},
		} {
			settles := in.settles(0, []byte(step.reply))
			time.Sleep(step.pause)
			if synctest.Wait(); settles != step.settles || sent.Load() != step.sent {
				t.Fatalf("%+v: it settles: %v, and was sent %d times", step, settles, sent.Load())
			}
		}
	})
}
