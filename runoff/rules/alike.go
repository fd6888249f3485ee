package rules

import "math"

// Indexes, tallies and stored histories know values and parties by the hashes in this file.

// A Key stands for one value under one Share rule. Histories store it, so it must not change.
type Key uint64

// CrossPlay is listed like a value by a party that allows it, as a match may agree on it in place of one.
const CrossPlay Key = 0

// KeyOf returns the key of a value under one of Set.Share.
func KeyOf(rule int, value string) Key { return Key(mixText(Mix(0, uint64(rule)), value) | 1) }

// Keys returns what the whole of a party accepts, for each of Set.Share. To state no value is to have no wish.
func (s *Set) Keys(p *Party) [][]Key {
	all := make([][]Key, len(s.Share))
	for rule := range all {
		common := Common(rule, p)
		keys := make([]Key, 0, len(common)+1)
		for _, value := range common {
			if value != "" || s.Share[rule].Ms == 0 {
				keys = append(keys, KeyOf(rule, value))
			}
		}
		if p.CrossPlay(rule) {
			keys = append(keys, CrossPlay)
		}
		all[rule] = keys
	}
	return all
}

// Circle hashes a party's favourite values under the firm rules. Histories store it, so it must not change.
// A party is strict if it allows no cross-play. Lists aside, it then meets only those of its circle.
func (s *Set) Circle(p *Party) (circle uint64, strict bool) {
	strict = true
	for rule := range s.Firm() {
		for i := range p.Players {
			strict = strict && !p.Players[i].Choice(rule).CrossPlay
		}
		circle = Mix(mixText(circle, p.Players[0].Choice(rule).Values[0]), 1<<8)
	}
	return circle, strict
}

// A Likeness is how closely two parties must resemble each other to hash alike. Wishes never count.
type Likeness bool

const (
	// Roughly is by their favourite values, their cross-play, and the bands of their numbers.
	Roughly Likeness = false
	// InValues is by all that they accept, so that no Share rule can tell them apart.
	InValues Likeness = true
)

// Alike folds into a hash what makes parties stand in for one another.
func (s *Set) Alike(hash uint64, p *Party, how Likeness) uint64 {
	for rule := range s.Share {
		for i := 0; s.Share[rule].Ms == 0 && i < len(p.Players); i++ {
			c := p.Players[i].Choice(rule)
			for n, value := range c.Values {
				if how == InValues || i+n == 0 {
					hash = Mix(mixText(hash, value), 1<<8)
				}
			}
			if hash = Mix(hash, 1<<9); c.CrossPlay {
				hash = Mix(hash, 1<<10)
			}
		}
	}
	for i := 0; how == Roughly && i < len(s.Near); i++ {
		n := &s.Near[i]
		width := n.Range.Start
		if n.Number == League {
			width = 1
		}
		hash = Mix(hash, uint64(Band(n.Of(p), width)))
	}
	return hash
}

// Band divides numbers into bands of a width, and returns the one that holds x.
func Band(x, width float64) int64 {
	const far = 1 << 60
	return int64(max(-far, min(far, math.Floor(x/max(width, 1e-6)))))
}

// Mix folds n into the hash h.
func Mix(h, n uint64) uint64 {
	h = (h + n + 1) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

func mixText(h uint64, text string) uint64 {
	for _, c := range []byte(text) {
		h = Mix(h, uint64(c))
	}
	return h
}
