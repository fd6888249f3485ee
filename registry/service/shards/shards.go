// Package shards decides which shard serves a queue, whatever the configs of
// the processes say.
//
// Every page of a shard's journal has a [Note] of the queues that it holds, so a
// new leader carries on from the last, and a deposed one can change nothing. To
// gain a queue, a leader first stores that it takes it, and then reads the other
// shards' notes. Of two that do so at once, at least one sees the other.
//
// The package is pure.
package shards

import (
	"maps"
	"slices"
	"strings"
)

// A Hold is how far a shard has got with a queue.
type Hold uint8

const (
	// Asks is for a queue that another shard has. It keeps nobody from anything.
	Asks Hold = iota + 1
	// Takes keeps other shards from serving the queue, while this one checks that none does.
	Takes
	// Serves is true of one shard at most.
	Serves
)

var marks = [...]string{Asks: "?", Takes: "+", Serves: ""}

// A Note gives a shard's holds, by queue in lower case. It is nil if they are not known.
type Note map[string]Hold

// A note starts with its format, which also keeps an empty one from looking like none.
const format = "queues1:"

// String writes a note as, for example, "queues1: duel +ranked ?trio".
func (n Note) String() string {
	words := []string{format}
	for _, queue := range slices.Sorted(maps.Keys(n)) {
		words = append(words, marks[n[queue]]+queue)
	}
	return strings.Join(words, " ")
}

// Parse undoes [Note.String], or returns nil. It passes over words that start with #.
func Parse(text string) Note {
	words, ok := strings.CutPrefix(text, format)
	if !ok {
		return nil
	}
	n := Note{}
	for word := range strings.FieldsSeq(words) {
		queue := strings.TrimLeft(word, "?+")
		if hold := slices.Index(marks[1:], strings.TrimSuffix(word, queue)); hold >= 0 && word[0] != '#' {
			n[queue] = Hold(hold + 1)
		}
	}
	return n
}

// Has reports whether any queue has this hold.
func (n Note) Has(hold Hold) bool { return slices.Contains(slices.Collect(maps.Values(n)), hold) }

// Homes gives the shard that a config names for each queue, in lower case.
type Homes map[string]string

// Under returns a shard's note as it must be under a config. It goes on serving
// a queue that the config moves, until the queue is handed over.
func (n Note) Under(homes Homes, shard string) Note {
	next := Note{}
	for queue, home := range homes {
		if hold := n[queue]; hold == Serves || hold != 0 && home == shard {
			next[queue] = hold
		} else if home == shard {
			next[queue] = Takes
		}
	}
	return next
}

// Rival returns the other shard with the strongest hold on a queue, if any keeps this one from it.
func Rival(others map[string]Note, queue string) (rival string, hold Hold) {
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if h := others[name][queue]; h > max(hold, Asks) {
			rival, hold = name, h
		}
	}
	return rival, hold
}

// Advance returns what a shard's stored note becomes, given the others' notes as they were after it was stored.
// Between equal holds, the shard whose name comes first prevails.
func (n Note) Advance(shard string, others map[string]Note) Note {
	next := maps.Clone(n)
	for queue, own := range n {
		switch rival, hold := Rival(others, queue); {
		case hold == 0:
			next[queue] = min(own+1, Serves)
		case hold > own || hold == own && rival < shard:
			next[queue] = Asks
		}
	}
	return next
}

// Origins gives, for each queue that a shard gains from another, that other. It is
// kept beside the note until the shard has stored all that the other remembered of the queue.
type Origins map[string]string

// String writes words that [Parse] passes over, such as " #ranked<main".
func (o Origins) String() (text string) {
	for _, queue := range slices.Sorted(maps.Keys(o)) {
		text += " #" + queue + "<" + o[queue]
	}
	return text
}

// ParseOrigins finds them in a note.
func ParseOrigins(text string) Origins {
	o := Origins{}
	for word := range strings.FieldsSeq(text) {
		if queue, shard, is := strings.Cut(word, "<"); is {
			o[strings.TrimPrefix(queue, "#")] = shard
		}
	}
	return o
}
