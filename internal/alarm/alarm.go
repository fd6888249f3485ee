// Package alarm orders things by when they next need attention, so that nothing
// is ever scanned for work. It has no clock: a time is a duration since any epoch.
package alarm

import (
	"iter"
	"math"
	"time"
)

// Never is when an empty heap's next alarm rings.
const Never time.Duration = math.MaxInt64

// A Slot is embedded in whatever has an alarm. It holds the alarm's position in
// its heap, counted from one, so the zero value means that the alarm is not set.
type Slot struct{ position int32 }

func (s *Slot) slot() *Slot { return s }

// An Item is a pointer to a struct that embeds a [Slot].
type Item interface{ slot() *Slot }

// A Heap holds at most one alarm for each item. The zero value is empty.
type Heap[T Item] struct{ alarms []alarm[T] }

// The time is kept here, not in the item, so that comparing touches only the heap.
type alarm[T Item] struct {
	at   time.Duration
	item T
}

// Len returns the number of alarms that are set.
func (h *Heap[T]) Len() int { return len(h.alarms) }

// Next returns when the earliest alarm rings, or [Never].
func (h *Heap[T]) Next() time.Duration {
	if len(h.alarms) == 0 {
		return Never
	}
	return h.alarms[0].at
}

// First returns the item with the earliest alarm. The heap must not be empty.
func (h *Heap[T]) First() T { return h.alarms[0].item }

// At returns when an item's alarm rings, or [Never] if it is not set.
func (h *Heap[T]) At(item T) time.Duration {
	if position := item.slot().position; position > 0 {
		return h.alarms[position-1].at
	}
	return Never
}

// All yields the items in no particular order. The heap must not change meanwhile.
func (h *Heap[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, a := range h.alarms {
			if !yield(a.item) {
				return
			}
		}
	}
}

// Set sets an item's alarm, or moves it.
func (h *Heap[T]) Set(item T, at time.Duration) {
	i := int(item.slot().position) - 1
	if i < 0 {
		i, h.alarms = len(h.alarms), append(h.alarms, alarm[T]{})
	} else if h.alarms[i].at == at {
		return
	}
	h.settle(i, alarm[T]{at, item})
}

// Clear removes an item's alarm, if it is set.
func (h *Heap[T]) Clear(item T) {
	i, last := int(item.slot().position)-1, len(h.alarms)-1
	if i < 0 {
		return
	}
	moved := h.alarms[last]
	h.alarms[last], h.alarms = alarm[T]{}, h.alarms[:last]
	item.slot().position = 0
	if i < last {
		h.settle(i, moved)
	}
}

// RingBy brings every later alarm forward to a time, which leaves them in order.
func (h *Heap[T]) RingBy(at time.Duration) {
	for i := range h.alarms {
		h.alarms[i].at = min(h.alarms[i].at, at)
	}
}

// settle fills the hole at i with a, after moving the hole down or up to where a belongs.
func (h *Heap[T]) settle(i int, a alarm[T]) {
	for child := 2*i + 1; child < len(h.alarms); child = 2*i + 1 {
		if child+1 < len(h.alarms) && h.alarms[child+1].at < h.alarms[child].at {
			child++
		}
		if h.alarms[child].at >= a.at {
			break
		}
		h.put(i, h.alarms[child])
		i = child
	}
	for i > 0 && a.at < h.alarms[(i-1)/2].at {
		h.put(i, h.alarms[(i-1)/2])
		i = (i - 1) / 2
	}
	h.put(i, a)
}

func (h *Heap[T]) put(i int, a alarm[T]) {
	h.alarms[i] = a
	a.item.slot().position = int32(i + 1)
}
