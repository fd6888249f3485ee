package ledger

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/codec"
)

// A player who gave their ticket no key cannot ask for it by one. Their next request means a new
// ticket if they have heard how the last ended, and otherwise the last. So its outcome says which.

// A Hearer stands for the request whose reply told a player how their ticket ended.
type Hearer uint32

const (
	// Untold is for a player whom no reply has told.
	Untold Hearer = iota + 1
	// Knows is for one who needs no telling, or was told in answer to something else.
	Knows
)

// HearerOf goes by the end of an inbox, which is the same by way of any gate.
func HearerOf(inbox string) Hearer {
	const tokens = 3
	start := len(inbox)
	for range tokens {
		start = max(0, strings.LastIndexByte(inbox[:start], '.'))
	}
	return max(Knows+1, Hearer(crc32.ChecksumIEEE([]byte(inbox[start:]))))
}

// HeardBy returns who told one of the ticket's players. The players of a named ticket can always ask.
func (t TicketSummary) HeardBy(player string) Hearer {
	if i := slices.Index(t.Players, player); i >= 0 && i < len(t.Told) {
		return t.Told[i]
	}
	return Knows
}

// Told changes who told a player of an unnamed ticket's outcome.
type Told struct {
	Ticket, Player string
	By             Hearer
}

func (r *Told) code(c *codec.Codec) {
	codec.Text(c, &r.Ticket)
	codec.Text(c, &r.Player)
	codec.Fixed(c, &r.By)
	codec.Room(c)
}

// applyTo packs the outcome again where it lies, as every Hearer has the same size.
func (r *Told) applyTo(l *Ledger) {
	kept := l.outcomes.lookUp(name{ofTicket, r.Ticket})
	if !kept.exists() {
		return
	}
	e := kept.unpack()
	for _, t := range e.Tickets {
		if i := slices.Index(t.Players, r.Player); i >= 0 && i < len(t.Told) {
			t.Told[i] = r.By
		}
	}
	var c codec.Codec
	pack(&c, e)
	copy(kept.packed(), c.Data)
}
