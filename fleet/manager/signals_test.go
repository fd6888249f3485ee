package manager

import (
	"testing"
	"time"
)

func TestASilentShardStopsCounting(t *testing.T) {
	now := time.Now()
	w := wishes{bySender: map[sender]wish{{shard: "gone"}: {9, now}, {shard: "alive"}: {4, now.Add(signalLife)}}}
	if got := w.largest(now.Add(signalLife)); got != 9 {
		t.Errorf("while both are fresh, got %d", got)
	}
	if got := w.largest(now.Add(signalLife + time.Second)); got != 4 {
		t.Errorf("after one fell silent, got %d", got)
	}
}
