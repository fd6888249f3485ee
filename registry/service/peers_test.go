package service

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTwoNodesOfFiveAreNoMajorityUnlessTheOthersSaidThatTheyLeft(t *testing.T) {
	for _, leaving := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := peers{latest: map[string]report{}}
			for _, id := range []string{"b", "c", "d", "e", "b"} {
				p.take(report{ID: id})
			}
			for _, id := range []string{"c", "d", "e"} {
				p.take(report{ID: id, Leaving: leaving})
			}
			time.Sleep(2 * reportLasts)
			p.take(report{ID: "b"})
			if alike, majority := p.alike(); len(alike) != 1 || majority != leaving {
				t.Errorf("leaving %t: it hears %d, and a majority is %t", leaving, len(alike), majority)
			}
		})
	}
}
