package forecast

import "github.com/caucus/caucus/datacenter"

func reported(pings datacenter.Pings) (n int) {
	for _, ping := range pings {
		if ping != datacenter.Unreachable {
			n++
		}
	}
	return n
}

// Withholds reports whether a ticket gives under half as many pings as is usual in its
// pool. It looks as if it had nowhere else to go, which must not be a way to have
// others come to it.
func (f *Forecast) Withholds(pings datacenter.Pings) bool {
	return float64(2*reported(pings)) < f.usualPings
}
