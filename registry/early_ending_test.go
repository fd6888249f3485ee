package registry_test

import (
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// A manager that has just restarted cannot know whether the last one's confirmation got through.
func TestAnEndingIsPutOffUntilItsMatchIsConfirmed(t *testing.T) {
	r := newRackRig(t, "")
	r.addOnDemand("stock", 1, 20*time.Second)
	r.wait(2 * time.Second)
	r.play("duel", 1)
	r.wait(2 * time.Second)
	queue, _ := r.config.Queue("duel")
	for match := range r.asked {
		if err := r.End(queue, "west", api.Ending{Match: match}, r.now); err == nil || err.Code != api.ErrBusy {
			t.Errorf("before its confirmation: %v", err)
		}
		r.wait(20 * time.Second)
		if err := r.End(queue, "west", api.Ending{Match: match}, r.now); err != nil {
			t.Errorf("after it: %v", err)
		}
	}
	if len(r.asked) != 1 {
		t.Errorf("it was asked for %d servers", len(r.asked))
	}
}
