package ledger

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAnIndexAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	x, twin := new(index), map[digest]uint32{}
	for n := range uint32(30_000) {
		d := digestOf(byte(rng.IntN(3)), strconv.Itoa(rng.IntN(8000)))
		want, known := twin[d]
		if got, ok := x.get(d); got != want || ok != known {
			t.Fatalf("step %d: got %d, %v; want %d, %v", n, got, ok, want, known)
		}
		x.put(d, n)
		twin[d] = n
	}
}
