// Package fleet tracks the game servers of a managed datacenter and decides how
// many it should run.
//
// It is pure: no clock, no goroutines, no I/O. An instant is a [time.Duration]
// since any epoch, and never goes backwards.
package fleet

import (
	"maps"
	"slices"
	"time"
)

// Silence is how long a report is believed. Managers report every second.
const Silence = 5 * time.Second

// The first pause after each kind of failure. A refusal costs the players a
// round trip, and is often just a race for the last server. A missed
// confirmation costs them the whole deadline.
const (
	pauseAfterRefusal = 250 * time.Millisecond
	pauseAfterSilence = 5 * time.Second
)

// A Count is a datacenter's healthy servers of one game version.
type Count struct {
	Ready    int // waiting for a match
	Busy     int // holding one
	Starting int
}

// Total returns the number of servers in any state.
func (c Count) Total() int { return c.Ready + c.Busy + c.Starting }

// A Report counts the servers of every version that a datacenter can run.
type Report map[string]Count

// Capacity is one managed datacenter as a shard sees it: what its manager last
// reported, less what the shard has asked of it since. The manager has the last
// word, so a stale view costs a refusal and never shares a server.
//
// Every Claim ends in one of Confirmed, Refused, Unanswered and Unclaim. The
// zero value is a datacenter that has not reported yet.
type Capacity struct {
	report     Report
	versions   []string
	believedTo time.Duration
	taken      map[string]int     // confirmed since the report
	claimed    map[string]int     // sent, and not yet answered
	inFlight   int                // the sum of claimed
	refusals   map[string]backoff // one version may be broken while others run
	silences   backoff
}

// Report replaces what is known of the datacenter's servers. It keeps report.
func (c *Capacity) Report(now time.Duration, report Report) {
	c.report, c.versions, c.believedTo = report, slices.Sorted(maps.Keys(report)), now+Silence
	clear(c.taken)
	maps.DeleteFunc(c.refusals, func(version string, _ backoff) bool { return !c.Runs(version) })
}

// Silent reports whether the manager has stopped reporting, or never began.
func (c *Capacity) Silent(now time.Duration) bool { return now >= c.believedTo }

// Runs reports whether the last report listed version.
func (c *Capacity) Runs(version string) bool {
	_, listed := c.report[version]
	return listed
}

// Versions returns those of the last report, sorted. The slice never changes.
func (c *Capacity) Versions() []string { return c.versions }

// Count returns a version's servers as last reported.
func (c *Capacity) Count(version string) Count { return c.report[version] }

// Free returns how many more matches of a version may be sent to the ready servers now.
func (c *Capacity) Free(now time.Duration, version string) int {
	return c.Allows(now, version, c.report[version].Ready-c.taken[version]-c.claimed[version])
}

// Allows returns how many of so many matches of a version may be sent now. After a
// failure that is none for a while, then one at a time until one is confirmed.
func (c *Capacity) Allows(now time.Duration, version string, matches int) int {
	if c.Silent(now) {
		return 0
	}
	matches = c.refusals[version].limit(now, matches, c.claimed[version])
	return max(c.silences.limit(now, matches, c.inFlight), 0)
}

// Paused reports whether a version has just failed, so that another failure is no news.
func (c *Capacity) Paused(now time.Duration, version string) bool {
	return now < max(c.refusals[version].until, c.silences.until)
}

// Failing reports whether the manager has left a match unanswered, or keeps
// refusing a version's, and has confirmed none since.
func (c *Capacity) Failing(version string) bool {
	return c.silences.pause > 0 || c.refusals[version].pause > pauseAfterRefusal
}

// BelievedUntil returns when the manager will be silent, unless it reports again.
func (c *Capacity) BelievedUntil() time.Duration { return c.believedTo }

// NextChange returns the first instant after now at which Free may answer
// differently with no other call in between, and false if there is none.
func (c *Capacity) NextChange(now time.Duration) (time.Duration, bool) {
	if c.Silent(now) {
		return 0, false
	}
	next := c.silences.endsBefore(now, c.believedTo)
	for _, refusals := range c.refusals {
		next = refusals.endsBefore(now, next)
	}
	return next, true
}

// Claim sets a server aside for a match that has been sent to the datacenter.
func (c *Capacity) Claim(version string) {
	if c.claimed == nil {
		c.claimed, c.taken, c.refusals = map[string]int{}, map[string]int{}, map[string]backoff{}
	}
	c.claimed[version]++
	c.inFlight++
}

// Claimed returns how many servers of a version are set aside.
func (c *Capacity) Claimed(version string) int { return c.claimed[version] }

// Unclaim ends a claim through no doing of the datacenter's, as when a player
// cancels. It reports whether there was one to end.
func (c *Capacity) Unclaim(version string) bool {
	switch c.claimed[version] {
	case 0:
		return false
	case 1:
		delete(c.claimed, version)
	default:
		c.claimed[version]--
	}
	c.inFlight--
	return true
}

// Confirmed ends a claim whose match has its server, and forgives past failures.
func (c *Capacity) Confirmed(version string) {
	if c.Unclaim(version) {
		c.taken[version]++
		delete(c.refusals, version)
		c.silences = backoff{}
	}
}

// Refused ends a claim that the manager turned down, and rests that version.
func (c *Capacity) Refused(now time.Duration, version string) {
	if c.Unclaim(version) {
		c.refusals[version] = c.refusals[version].failed(now, pauseAfterRefusal)
	}
}

// Unanswered ends a claim whose deadline passed, and rests the whole datacenter.
func (c *Capacity) Unanswered(now time.Duration, version string) {
	if c.Unclaim(version) {
		c.silences = c.silences.failed(now, pauseAfterSilence)
	}
}
