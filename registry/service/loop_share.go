package service

import "time"

// clearingShare is how many times as much of the loop a backlog gets as requests do, while it is yielding matches.
// The rest must be enough for the backlog's own renewals.
const clearingShare = 3

// A loopShare divides a loop that is short of time between requests and the work that is due.
//
// Work that places nobody may never end, so it gets at most half. Work that clears a backlog gets more, as to match a
// ticket can cost more than to take it. Otherwise tickets would come in faster than they left, and a
// deep pool costs far more to keep than requests that are not yet read.
type loopShare struct {
	owed time.Duration // to requests; below zero, they have had more than their share
}

func (s *loopShare) advanced(took time.Duration, clearing bool) {
	if clearing {
		s.owed = min(0, s.owed) + took/clearingShare
	} else {
		s.owed = took
	}
}

func (s *loopShare) served(took time.Duration) { s.owed -= took }

// mayAdvance and mayServe are for when both have work. At least one is true.
func (s *loopShare) mayAdvance() bool { return s.owed <= 0 }
func (s *loopShare) mayServe() bool   { return s.owed >= 0 }
