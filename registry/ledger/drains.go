package ledger

import (
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// Drained starts or undoes a drain.
type Drained struct {
	Drain api.Drain
	Undo  bool
}

func (r *Drained) code(c *codec.Codec) {
	codec.Text(c, &r.Drain.Datacenter)
	codec.Text(c, &r.Drain.Queue)
	codec.Text(c, &r.Drain.Version)
	codec.Flag(c, &r.Undo)
	codec.Added(c, func() { codec.Text(c, &r.Drain.Host) })
}

func (r *Drained) applyTo(l *Ledger) {
	// An earlier release told the spellings of a version apart, and may have undone just one.
	same := func(other api.Drain) bool { return other.Version == r.Drain.Version && SameDrain(other, r.Drain) }
	if r.Undo {
		l.drains = slices.DeleteFunc(l.drains, same)
	} else if !slices.ContainsFunc(l.drains, same) {
		l.drains = append(l.drains, r.Drain)
	}
}

// Drains returns all that is drained.
func (l *Ledger) Drains() []api.Drain { return l.drains }

// IsDrained reports whether a datacenter, a host, a queue or a version is drained.
func (l *Ledger) IsDrained(d api.Drain) bool {
	return slices.ContainsFunc(l.drains, func(other api.Drain) bool { return SameDrain(d, other) })
}

// SameDrain reports whether two drains are of one thing, however each is spelt.
func SameDrain(a, b api.Drain) bool {
	return strings.EqualFold(a.Queue, b.Queue) && strings.EqualFold(a.Datacenter, b.Datacenter) && strings.EqualFold(a.Host, b.Host) &&
		text.Normal(a.Version) == text.Normal(b.Version)
}

func (l *Ledger) restateDrains(yield func(Record) bool) bool {
	for _, drain := range slices.Clone(l.drains) {
		if slices.Contains(l.drains, drain) && !yield(&Drained{Drain: drain}) {
			return false
		}
	}
	return true
}
