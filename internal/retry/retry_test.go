package retry_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

func TestPausesDoubleUpToTheLongest(t *testing.T) {
	var pauses []time.Duration
	for pause := time.Duration(0); len(pauses) < 5; pauses = append(pauses, pause) {
		pause = retry.Backoff{First: 3, Longest: 20}.Next(pause)
	}
	if want := []time.Duration{3, 6, 12, 20, 20}; !slices.Equal(pauses, want) {
		t.Errorf("the pauses are %v, want %v", pauses, want)
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		began := time.Now()
		first, second := retry.Sleep(ctx, 2*time.Second), retry.Sleep(ctx, time.Hour)
		if took := time.Since(began); !first || second || took != 3*time.Second {
			t.Errorf("the sleeps gave %v and %v, in %v", first, second, took)
		}
	})
}
