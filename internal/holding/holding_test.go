package holding_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/caucus/caucus/internal/holding"
)

func TestANoteIsReadAsItWasWritten(t *testing.T) {
	const text = "queues1: duel +ranked ?trio"
	note := holding.Parse(text + " #7")
	if want := (holding.Note{"duel": holding.Serves, "ranked": holding.Takes, "trio": holding.Asks}); !maps.Equal(note, want) || note.String() != text {
		t.Errorf("got %q", note)
	}
	if holding.Parse("") != nil || holding.Parse(holding.Note{}.String()) == nil {
		t.Error("no note and an empty one are confused")
	}
}

// A shard reads the others one at a time, so what it acts on is out of date.
type shard struct {
	stored, own holding.Note
	unread      []string
	read        map[string]holding.Other
}

// Three shards contend for one queue, in every order, while leaders with other configs come and go.
func TestOneShardServesAQueue(t *testing.T) {
	names := []string{"a", "b", "c"}
	for seed := range uint64(300) {
		rng, shards := rand.New(rand.NewPCG(seed, 0)), map[string]*shard{"a": {}, "b": {}, "c": {}}
		lead := func(name string, homes holding.Homes) {
			s := shards[name]
			*s = shard{stored: s.stored.Under(homes, name), own: s.stored.Under(homes, name)}
		}
		const unruly = 200
		serving := 0
		for step := range 2 * unruly {
			name := names[rng.IntN(3)]
			switch s := shards[name]; {
			case step == unruly:
				for _, name := range names {
					lead(name, holding.Homes{"q": name})
				}
			case step < unruly && rng.IntN(8) == 0:
				lead(name, []holding.Homes{{"q": name}, {"q": name}, {"q": "elsewhere"}, {}}[rng.IntN(4)])
			case !maps.Equal(s.stored, s.own):
				s.stored = s.own
			case s.read == nil:
				s.unread, s.read = names, map[string]holding.Other{}
			case len(s.unread) > 0:
				if other := s.unread[0]; other != name {
					s.read[other] = holding.Other{Note: shards[other].stored}
				}
				s.unread = s.unread[1:]
			default:
				s.own, s.read = s.own.Advance(name, s.read), nil
			}
			serving = 0
			for _, s := range shards {
				if s.own["q"] == holding.Serves || s.stored["q"] == holding.Serves {
					serving++
				}
			}
			if serving > 1 {
				t.Fatalf("seed %d: %d shards serve the queue at step %d", seed, serving, step)
			}
		}
		if serving == 0 {
			t.Fatalf("seed %d: nobody came to serve the queue", seed)
		}
	}
}

func TestAShardGivesWayToOneThatNeverWill(t *testing.T) {
	serves := holding.Note{"q": holding.Serves}
	if next := serves.Advance("a", map[string]holding.Other{"b": {Note: serves, FirstRelease: true}}); next["q"] != holding.Asks {
		t.Errorf("got %q", next)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("queues1: duel +ranked ?trio #7")
	f.Fuzz(func(t *testing.T, text string) {
		if note := holding.Parse(text); !maps.Equal(holding.Parse(note.String()), note) {
			t.Errorf("%q is not read back as it was written", note)
		}
	})
}
