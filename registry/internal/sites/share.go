package sites

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/caucus/caucus/fleet"
)

// A share is one host's part of the target for one version.
type share struct {
	sent signal

	suppliedAt time.Duration // when the host last got a server ready, or could not be expected to
	busy       int           // when that was last looked at
	stuck      bool          // the servers that it was asked for are long overdue
}

// watch notes whether the host produces the servers that it is asked for. Once
// stuck, it stays so until it has produced one.
func (s *share) watch(count fleet.Count, room int, policy fleet.Policy, now time.Duration) {
	produced := count.Ready > 0 || count.Busy > s.busy
	excused := s.sent.Desired <= count.Busy || room+count.Starting == 0
	if produced || excused && !s.stuck {
		s.suppliedAt = now
	}
	s.busy, s.stuck = count.Busy, now-s.suppliedAt > policy.Overdue()
}

// divide returns each host's part of a target. Matches stay where they are, so it
// is the spare servers that are divided: evenly, but never by stopping one on one
// host to start one on another. It goes by the hosts' reports, and not by what it
// asked before, so that all shards ask for the same.
func divide(hosts []*host, version string, target int, policy fleet.Policy, now time.Duration) []int {
	parts, spares := make([]int, len(hosts)), target
	var sound, stuck []int // indexes of the hosts in service
	for i, h := range hosts {
		if h.shares[version] == nil {
			h.shares[version] = new(share)
		}
		count, s := h.Count(version), h.shares[version]
		s.watch(count, h.room(), policy, now)
		spares -= count.Busy
		switch {
		case !h.inService(now): // it is asked for none, which stops no match
		case s.stuck:
			stuck = append(stuck, i)
		default:
			sound = append(sound, i)
		}
	}
	if len(sound) == 0 {
		sound, stuck = stuck, nil
	}
	// A stuck host keeps trying, but the others do not count on it.
	for _, i := range stuck {
		count := hosts[i].Count(version)
		parts[i] = count.Busy + min(spares, max(count.Starting, 1))
	}

	// What cannot be divided evenly goes to the hosts with the fewest matches.
	slices.SortStableFunc(sound, func(a, b int) int { return cmp.Compare(hosts[a].Count(version).Busy, hosts[b].Count(version).Busy) })
	given := make([]int, len(sound))
	for _, most := range []func(*host, fleet.Count) int{
		func(_ *host, c fleet.Count) int { return c.Ready },
		func(_ *host, c fleet.Count) int { return c.Ready + c.Starting },
		func(h *host, c fleet.Count) int { return c.Ready + c.Starting + h.room() },
		func(*host, fleet.Count) int { return spares }, // a full host starts these as its matches end
	} {
		fill(given, spares, func(j int) int { h := hosts[sound[j]]; return most(h, h.Count(version)) })
	}
	for j, i := range sound {
		parts[i] = hosts[i].Count(version).Busy + given[j]
	}
	return parts
}

// fill raises the lowest of the levels, none past its limit, until they add up to total.
func fill(levels []int, total int, limit func(i int) int) {
	limits := make([]int, len(levels))
	for i := range levels {
		limits[i] = max(limit(i), levels[i])
	}
	raised := func(i, to int) int { return min(max(levels[i], to), limits[i]) }
	sum := func(to int) (n int) {
		for i := range levels {
			n += raised(i, to)
		}
		return n
	}
	even := sort.Search(total, func(to int) bool { return sum(to+1) > total })
	left := total - sum(even)
	for i := range levels {
		levels[i] = raised(i, even)
		if left > 0 && levels[i] == even && even < limits[i] {
			levels[i]++
			left--
		}
	}
}
