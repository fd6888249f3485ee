package lineup_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// A searchRange is the usual way to match by skill. A player joins the first
// room within a range of skill and ping that grows with the wait, and otherwise
// keeps a room open for others. To be fair to it, a room takes anyone within
// the range of its own longest waiter, and plays where its total ping is least.
type searchRange struct {
	skill, skillPerSecond float64
	ping, pingPerSecond   float64 // over the player's best, in milliseconds
}

func (s searchRange) String() string {
	return fmt.Sprintf("skill %v + %v/s, ping %v + %v/s", s.skill, s.skillPerSecond, s.ping, s.pingPerSecond)
}

// searchRanges returns the settings among which the baseline is tuned.
func searchRanges() (all []searchRange) {
	for _, skill := range []float64{50, 100, 150, 200, 300, 450, 600} {
		for _, skillPerSecond := range []float64{1, 2, 4, 8, 16, 32} {
			for _, ping := range []float64{0, 5, 10, 20, 40, 80, 160} {
				for _, pingPerSecond := range []float64{0.25, 0.5, 1, 2, 4} {
					all = append(all, searchRange{skill, skillPerSecond, ping, pingPerSecond})
				}
			}
		}
	}
	return all
}

// A room is its players in the order in which they joined.
type room []*arrival

func (s searchRange) admits(now float64, r room, a *arrival) bool {
	host, waited := r[0], now-r[0].at
	if math.Abs(a.skill-host.skill) > min(s.skill+s.skillPerSecond*waited, comparedSkill.Skill().Range.End) {
		return false
	}
	ping := a.pings[host.nearest]
	return ping <= comparedMaxPing && a.extraPing(host.nearest) <= s.ping+s.pingPerSecond*waited
}

// play runs the baseline. Players search on arrival, and each second while alone.
func (s searchRange) play(arrivals []*arrival) (matches []played) {
	var rooms []room
	search := func(now float64, own int) {
		a := rooms[own][0]
		if i := slices.IndexFunc(rooms[:own], func(r room) bool { return len(r) > 0 && s.admits(now, r, a) }); i >= 0 {
			rooms[i], rooms[own] = append(rooms[i], a), nil
			if r := rooms[i]; len(r) == 2*comparedTeamSize {
				matches, rooms[i] = append(matches, played{now, r.bestHost(), r}), nil
			}
		}
	}
	for second := 0.0; len(arrivals)+len(rooms) > 0; second++ {
		for ; len(arrivals) > 0 && arrivals[0].at < second; arrivals = arrivals[1:] {
			rooms = append(rooms, room{arrivals[0]})
			search(arrivals[0].at, len(rooms)-1)
		}
		for i := range rooms {
			rooms[i] = slices.DeleteFunc(rooms[i], func(a *arrival) bool { return second-a.at > comparedTimeout.Seconds() })
			if len(rooms[i]) == 1 {
				search(second, i)
			}
		}
		rooms = slices.DeleteFunc(rooms, func(r room) bool { return len(r) == 0 })
	}
	return matches
}

func (r room) bestHost() datacenter.ID {
	best, least := r[0].nearest, math.Inf(1)
	for id := range r[0].pings {
		total := 0.0
		for _, a := range r {
			if total += a.pings[id].Milliseconds(); a.pings[id] > comparedMaxPing {
				total = math.Inf(1)
			}
		}
		if total < least {
			best, least = datacenter.ID(id), total
		}
	}
	return best
}
