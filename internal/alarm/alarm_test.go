package alarm_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/internal/alarm"
)

type thing struct{ alarm.Slot }

func TestHeapAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var heap alarm.Heap[*thing]
		things, set := make([]thing, 20), map[*thing]time.Duration{}
		pick := func(t *rapid.T) *thing { return &things[rapid.IntRange(0, len(things)-1).Draw(t, "thing")] }
		when := func(t *rapid.T) time.Duration { return time.Duration(rapid.IntRange(0, 30).Draw(t, "at")) }
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				item, at := pick(t), when(t)
				heap.Set(item, at)
				set[item] = at
			},
			"clear": func(t *rapid.T) {
				item := pick(t)
				heap.Clear(item)
				delete(set, item)
			},
			"ring by": func(t *rapid.T) {
				by := when(t)
				heap.RingBy(by)
				for item, at := range set {
					set[item] = min(at, by)
				}
			},
			"": func(t *rapid.T) {
				got := map[*thing]time.Duration{}
				for item := range heap.All() {
					got[item] = heap.At(item)
				}
				earliest := slices.Min(slices.AppendSeq([]time.Duration{alarm.Never}, maps.Values(set)))
				if !maps.Equal(got, set) || heap.Len() != len(set) || heap.Next() != earliest || len(set) > 0 && set[heap.First()] != earliest {
					t.Fatalf("the heap has %v and rings at %v; want %v", got, heap.Next(), set)
				}
			},
		})
	})
}
