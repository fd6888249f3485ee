// Package rules says who may play with whom, and at what price. Rules are data, of three shapes:
//
//	near.go   a number is within a range: skill, leagues, a studio's own. The gap in ping is much the same (ping.go)
//	share.go  a value is in common: attributes, their lists, and cross-play
//	apart.go  some players do not meet: avoid lists and rematches
//
// A rule is a limit, which is never traded, or a wish, which has a price in ping (wish.go).
// The oldest party of a match is its anchor, and limits relax as it waits (terms.go).
// New matches, running servers (game.go) and migrations all ask here. Teams and roles are package lineup's.
//
// It is pure. Times are durations since an epoch of the caller's choosing.
package rules

import (
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// Limits on rules and players.
const (
	MaxShare  = 16
	MaxOwn    = 4 // numbers, besides skill and league
	MaxNear   = int(FirstOwn) + MaxOwn
	MaxValues = 64  // in one Choice
	MaxAvoid  = 100 // players on one avoid list
	MaxLeague = 100
	MaxNumber = 1e9 // either side of zero
)

// Never is the instant at which a rule that has nothing left to give relaxes.
const Never = time.Duration(math.MaxInt64)

// A Set is the rules between the players of one queue. The zero value has only avoid lists.
type Set struct {
	Near  []Near  // skill first, if it is one of them. A pool indexes only the first
	Share []Share // the firm ones first
	Apart Apart

	// MaxPingGap is the most by which the pings of any two players of a match may differ. Zero means no limit.
	MaxPingGap datacenter.Ping
}

// An ID names one rule of a set, by its shape and its place among those of that shape.
type ID uint8

// The rules, in the order in which they take the blame.
const (
	None       ID = 0
	FirstShare ID = 1
	FirstNear     = FirstShare + MaxShare
	PingGap       = FirstNear + ID(MaxNear)
	Avoid         = PingGap + 1
)

// Name returns what a rule is about, such as "skill" or "language".
func (s *Set) Name(rule ID) string {
	switch {
	case rule == None:
		return ""
	case rule == Avoid:
		return "avoid"
	case rule == PingGap:
		return "max_ping_gap"
	case rule >= FirstNear:
		return s.Near[rule-FirstNear].Name
	}
	return s.Share[rule-FirstShare].Name
}

// Has reports whether the set has a rule.
func (s *Set) Has(rule ID) bool {
	if rule < FirstNear {
		return rule != None && int(rule-FirstShare) < len(s.Share)
	}
	return rule == Avoid || rule == PingGap && s.MaxPingGap > 0 || int(rule-FirstNear) < len(s.Near)
}

// UpTo returns the set without the rules that are blamed after the last, but for Apart.
func (s Set) UpTo(last ID) Set {
	s.Share = s.Share[:min(len(s.Share), int(last))]
	s.Near = s.Near[:min(len(s.Near), max(0, int(last)+1-int(FirstNear)))]
	if last < PingGap {
		s.MaxPingGap = 0
	}
	return s
}

// Splits reports whether a party may meet only some of the others, avoid lists aside, or would rather.
func (s *Set) Splits() bool { return len(s.Near)+len(s.Share) > 0 || s.MaxPingGap > 0 }

// Anchored reports whether it matters which party of a match is the oldest.
func (s *Set) Anchored() bool { return len(s.Near) > 0 || s.Firm() < len(s.Share) }

// Admit returns why p could never play under these rules, or nil.
// Every other function assumes that its parties were admitted.
func (s *Set) Admit(p *Party) error {
	for i := range s.Near {
		if err := s.Near[i].admit(p); err != nil {
			return err
		}
	}
	for i := range s.Share {
		if err := s.Share[i].admit(i, p); err != nil {
			return err
		}
	}
	return s.Apart.admit(p)
}

// Relaxes returns the first instant after now at which a rule asks less of p, or Never.
func (s *Set) Relaxes(now time.Duration, p *Party) time.Duration {
	waited, next := now-p.Arrived, Never
	for i := range s.Near {
		next = min(next, s.Near[i].next(waited))
	}
	for i := range s.Share {
		next = min(next, s.Share[i].DropAfter.next(waited))
	}
	if s.Apart.Shuns(now, p) {
		next = min(next, s.Apart.RematchAfter)
	}
	return At(p, next)
}

// At returns the instant at which p will have waited so long, which may be Never.
func At(p *Party, waited time.Duration) time.Duration {
	if waited == Never {
		return Never
	}
	return p.Arrived + waited
}
