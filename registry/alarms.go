package registry

import (
	"container/heap"
	"time"

	"github.com/caucus/caucus/runoff"
)

// An alarm is when something next needs attention.
type alarm struct {
	at   time.Duration
	slot int // its position in the heap, from one; zero when not set
}

// alarms orders things by their alarms, so that nothing is ever scanned for work.
type alarms[T interface{ clock() *alarm }] []T

func (a *alarms[T]) set(item T, at time.Duration) {
	switch clock := item.clock(); {
	case clock.slot == 0:
		clock.at = at
		heap.Push(a, item)
	case clock.at != at:
		clock.at = at
		heap.Fix(a, clock.slot-1)
	}
}

func (a *alarms[T]) clear(item T) {
	if slot := item.clock().slot; slot != 0 {
		heap.Remove(a, slot-1)
	}
}

// next returns when the earliest alarm, that of a[0], rings.
func (a alarms[T]) next() time.Duration {
	if len(a) == 0 {
		return runoff.Never
	}
	return a[0].clock().at
}

func (a alarms[T]) Len() int           { return len(a) }
func (a alarms[T]) Less(i, j int) bool { return a[i].clock().at < a[j].clock().at }

func (a alarms[T]) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].clock().slot, a[j].clock().slot = i+1, j+1
}

func (a *alarms[T]) Push(item any) {
	*a = append(*a, item.(T))
	item.(T).clock().slot = len(*a)
}

func (a *alarms[T]) Pop() any {
	last := len(*a) - 1
	item := (*a)[last]
	clear((*a)[last:])
	*a = (*a)[:last]
	item.clock().slot = 0
	return item
}
