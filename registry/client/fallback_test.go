package client

import (
	"math"
	"testing"
)

func TestAnUnmeasuredRegionIsNotTheNearest(t *testing.T) {
	pings := map[string]float64{"ams": 0, "SGP": 59}
	if ams, sgp, alone := pingTo(pings, "ams"), pingTo(pings, "sgp"), pingTo(map[string]float64{"ams": 0}, "ams"); !math.IsInf(ams, 1) || sgp != 59 || alone != 0 {
		t.Errorf("the pings are %v and %v, and a lone 0 is %v", ams, sgp, alone)
	}
}
