package zones

import (
	"math"
	"time"
)

const never = time.Duration(math.MaxInt64)

// A schedule is a timer queue for items that all wait equally long.
type schedule[T any] struct{ entries []entry[T] }

type entry[T any] struct {
	item T
	at   time.Duration
}

func (s *schedule[T]) push(item T, at time.Duration) {
	s.entries = append(s.entries, entry[T]{item, at})
}

func (s *schedule[T]) next() time.Duration {
	if len(s.entries) == 0 {
		return never
	}
	return s.entries[0].at
}

func (s *schedule[T]) pop() T {
	item := s.entries[0].item
	s.entries[0], s.entries = entry[T]{}, s.entries[1:]
	return item
}
