package backlog

import (
	"fmt"
	"testing"
)

func TestGreedySendersLeaveAPlaceForANewcomer(t *testing.T) {
	const forOne, greedy = 256, 20
	p := NewPlaces(forOne)
	taken := make([]int, greedy)
	for range 2 * forOne {
		for i := range taken {
			if p.Take(fmt.Sprint(i)) {
				taken[i]++
			}
		}
	}
	if !p.Take("newcomer") {
		t.Errorf("they took %v, and left none", taken)
	}

	p.Leave("newcomer")
	for i, n := range taken {
		for range n {
			p.Leave(fmt.Sprint(i))
		}
	}
	alone := 0
	for p.Take("alone") {
		alone++
	}
	if alone != forOne || len(p.taken) != 1 {
		t.Errorf("once all had left, one sender got %d, and %d are remembered", alone, len(p.taken))
	}
}
