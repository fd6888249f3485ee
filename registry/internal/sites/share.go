package sites

import (
	"time"

	"github.com/caucus/caucus/fleet"
)

// startsWithin is how long a host may take to begin on the servers that it is asked for.
const startsWithin = 3 * time.Second

// A share is one host's part of the target for one version.
type share struct {
	sent signal

	suppliedAt time.Duration // when the host last got a server ready, or could not be expected to
	neededAt   time.Duration // when the hosts before it last could not take all the spares
	busy       int           // when that was last looked at
	confirmed  bool          // a match since then
	slow       bool          // the servers that it was asked for are late, so other hosts are asked too
	stuck      bool          // they are long overdue
}

// watch notes whether the host produces the servers that it is asked for. Once
// slow, it stays so until it has produced one.
func (s *share) watch(count fleet.Count, room int, policy fleet.Policy, now time.Duration) {
	produced := count.Ready > 0 || count.Busy > s.busy || s.confirmed
	excused := s.sent.Desired <= max(count.Busy, s.busy) || room+count.Starting == 0
	if produced || excused && !s.stuck {
		s.suppliedAt = now
	}
	patience := startsWithin
	if count.Starting > 0 {
		patience += policy.Boot
	}
	s.slow = !produced && (s.slow || now-s.suppliedAt > patience)
	s.busy, s.confirmed, s.stuck = count.Busy, false, now-s.suppliedAt > policy.Overdue()
}
