package fleet

import "time"

// peaks are the needs that nothing since has reached, so each is lower and later than the one before.
type peaks []peak

type peak struct {
	servers int
	at      time.Duration
}

// highest notes a need, and returns the highest of the last period.
func (all *peaks) highest(now time.Duration, need int, period time.Duration) int {
	p := *all
	for len(p) > 0 && now-p[0].at >= period {
		p = p[1:]
	}
	for len(p) > 0 && p[len(p)-1].servers <= need {
		p = p[:len(p)-1]
	}
	p = append(p, peak{need, now})
	*all = p
	return p[0].servers
}
