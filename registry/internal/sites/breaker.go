package sites

import (
	"slices"
	"sort"
	"time"

	"github.com/caucus/caucus/registry/model"
)

const (
	// shortestProof is how long a match must last, at the least, to show that its server works.
	shortestProof = 3 * time.Second
	// forgiveAfter is how long after its pause a breaker that no match has tried starts afresh.
	forgiveAfter = time.Hour
	// neighbours is how many matches are kept past their start, to tell whether the next crashes are in a row.
	neighbours = 8
	// longestRun bounds the work that a crash costs.
	longestRun = 32
)

// A tolerance says when a breaker trips, and for how long.
type tolerance struct {
	untried int // crashes in a row, before any match has lasted
	apart   int // crashes in a row that have no player in common, since a player may be the cause

	firstPause, longestPause time.Duration
}

// Another host can take a host's matches, so it is rested sooner and for longer than a build.
var (
	ofHost  = tolerance{untried: 2, apart: 3, firstPause: 30 * time.Second, longestPause: 8 * time.Minute}
	ofBuild = tolerance{untried: unlimited, apart: 5, firstPause: 10 * time.Second, longestPause: 2 * time.Minute}
)

type trust uint8

const (
	untried trust = iota // none of its matches has lasted yet
	trusted
	doubted // they keep crashing, but with the same players
	tripped // this and doubted hold until a match that began since has lasted
)

// A breaker follows how some servers' matches start, and trips when they keep crashing.
//
// A crash is known at once and a success only later, so in the order of the news even
// rare crashes come in a row. It goes by the order in which the matches began.
type breaker struct {
	starts []start // oldest first
	trust  trust   // as of the last change

	trying   int           // matches that could make it trusted
	provenAt time.Duration // when the first of them will, if there are any
	proof    time.Duration // how long its crashes call for a match to last

	since, until time.Duration // its last pause
	crashedAt    time.Duration
	reason       string   // of that crash
	among        []string // the sources of the crashes that tripped it
}

type start struct {
	match   string
	source  string // a version if the breaker is a host's, and a host if it is a build's
	at      time.Duration
	crashed bool
	players []string // only if it crashed
}

func (b *breaker) state(now time.Duration) trust {
	switch {
	case b.trying > 0 && now >= b.provenAt:
		return trusted
	case b.trust >= doubted && now >= b.until+forgiveAfter:
		return untried
	}
	return b.trust
}

func (b *breaker) isTripped(now time.Duration) bool { return b.state(now) == tripped }

func (b *breaker) isPaused(now time.Duration) bool { return b.isTripped(now) && now < b.until }

// allows returns how many more matches may be risked, apart from any pause.
func (b *breaker) allows(now time.Duration) int {
	switch state := b.state(now); {
	case state == trusted, state == doubted:
		return unlimited
	case b.crashedAt == 0:
		return ofHost.untried - b.trying
	}
	return 1 - b.trying
}

// catchUp must precede any change.
func (b *breaker) catchUp(now time.Duration) {
	switch state := b.state(now); {
	case state == trusted:
		b.trust, b.trying = trusted, 0
	case state != b.trust:
		*b = breaker{}
	}
	for len(b.starts) > neighbours && now >= b.starts[neighbours].at+model.MatchStart {
		b.starts = b.starts[1:]
	}
}

func (b *breaker) began(s start) {
	b.catchUp(s.at)
	b.starts = append(b.starts, s)
	b.try(s)
}

func (b *breaker) try(s start) {
	if b.trust == trusted || s.crashed || s.at <= b.since {
		return
	}
	if b.trying++; b.trying == 1 {
		b.provenAt = s.at + max(b.proof, shortestProof)
	}
}

// recount must follow the loss of a match that may have been trying it.
func (b *breaker) recount() {
	if b.trying = 0; b.trust != trusted {
		for _, s := range b.starts[b.firstAfter(b.since):] {
			b.try(s)
		}
	}
}

func (b *breaker) firstAfter(at time.Duration) int {
	return sort.Search(len(b.starts), func(i int) bool { return b.starts[i].at > at })
}

// find returns -1 for a match that is no longer kept.
func (b *breaker) find(s start, now time.Duration) int {
	b.catchUp(now)
	for i := b.firstAfter(s.at) - 1; i >= 0 && b.starts[i].at == s.at; i-- {
		if b.starts[i].match == s.match {
			return i
		}
	}
	return -1
}

// finished takes a match that was played to its end, however short it was.
func (b *breaker) finished(s start, now time.Duration) {
	if b.find(s, now) >= 0 && s.at > b.since {
		b.trust, b.trying = trusted, 0
	}
}

// withdrawn takes a match whose end says nothing of its server.
func (b *breaker) withdrawn(s start, now time.Duration) {
	if i := b.find(s, now); i >= 0 {
		b.starts = slices.Delete(b.starts, i, i+1)
		b.recount()
	}
}

// crashed takes a match that did so at its start.
func (b *breaker) crashed(s start, reason string, t tolerance, now time.Duration) {
	i := b.find(s, now)
	if i < 0 {
		return
	}
	b.starts[i].crashed, b.starts[i].players, b.crashedAt, b.reason = true, s.players, now, reason
	defer b.recount()
	proof := min(2*(now-s.at), model.MatchStart)
	if b.trust == tripped {
		b.blame(s.source)
		if b.proof = max(b.proof, proof); s.at > b.since && now >= b.until {
			b.trip(t, now)
		}
		return
	}
	switch run := b.runAround(i); {
	case b.trust == untried && len(run) >= t.untried, countApart(run) >= t.apart:
		b.among, b.proof = nil, proof
		for _, s := range run {
			b.blame(s.source)
		}
		b.trip(t, now)
	case len(run) >= t.apart:
		b.trust, b.proof, b.since, b.until = doubted, proof, now, now
	}
}

// countApart counts the crashes that have no player in common with one counted before.
func countApart(run []start) (n int) {
	seen := map[string]bool{}
	for _, s := range run {
		if !slices.ContainsFunc(s.players, func(player string) bool { return seen[player] }) {
			n++
			for _, player := range s.players {
				seen[player] = true
			}
		}
	}
	return n
}

// runAround returns a crashed match, and those next to it that have crashed too.
func (b *breaker) runAround(i int) []start {
	from, to := i, i+1
	for from > max(i-longestRun, 0) && b.starts[from-1].crashed {
		from--
	}
	for to < min(i+longestRun, len(b.starts)) && b.starts[to].crashed {
		to++
	}
	return b.starts[from:to]
}

func (b *breaker) blame(source string) {
	if len(b.among) < neighbours && !slices.Contains(b.among, source) {
		b.among = append(b.among, source)
	}
}

// trip starts a pause. It is twice the last, unless that has been lived down.
func (b *breaker) trip(t tolerance, now time.Duration) {
	last := b.until - b.since
	if b.trust == trusted && now >= b.until+t.longestPause {
		last = 0
	}
	b.trust, b.trying, b.since, b.until = tripped, 0, now, now+min(max(2*last, t.firstPause), t.longestPause)
}

// forgive forgets the crashes, if the last of them was before something was mended.
func (b *breaker) forgive(mended, now time.Duration) {
	if b.state(now) != trusted && b.crashedAt > 0 && b.crashedAt <= mended {
		*b = breaker{}
	}
}
