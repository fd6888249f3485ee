package manager

import (
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

func TestASilentShardStopsCounting(t *testing.T) {
	now := time.Now()
	w := targets{bySender: map[sender]target{
		{shard: "gone"}:  {api.Scale{Desired: 9}, now},
		{shard: "alive"}: {api.Scale{Desired: 4}, now.Add(signalLife)},
	}}
	if got := w.largest(now.Add(signalLife)).Desired; got != 9 {
		t.Errorf("while both are fresh, got %d", got)
	}
	if got := w.largest(now.Add(signalLife + time.Second)).Desired; got != 4 {
		t.Errorf("after one fell silent, got %d", got)
	}
}
