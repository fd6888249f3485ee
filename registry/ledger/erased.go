package ledger

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/model"
)

// Erased takes a player out of every memory of play. The matches that others
// were in stay whole, with an [Alias] in the player's place.
type Erased struct {
	Player  string // empty in a checkpoint, which restates only the time
	At      time.Duration
	Tickets int // of theirs, that were cancelled for it
}

func (r *Erased) code(c *codec.Codec) {
	codec.Text(c, &r.Player)
	codec.Integer(c, &r.At)
	codec.Added(c, func() { codec.Integer(c, &r.Tickets) })
}

// An Erasure counts what was taken from a player. It is kept until the sweep, so that a caller who must ask
// again hears of it all. No checkpoint has it, as that would name the player.
type Erasure struct {
	Tickets, Matches, Cooldowns int

	at time.Duration // when the last of them was found
}

// Erasure returns a player's, which may be empty.
func (l *Ledger) Erasure(player string) Erasure { return l.erasures[player] }

// Swept says that no file names those who were erased up to some time. Filler comes before that can be so.
type Swept struct {
	Through time.Duration
	Filler  string
}

func (r *Swept) code(c *codec.Codec) {
	codec.Integer(c, &r.Through)
	codec.Text(c, &r.Filler)
	codec.Room(c)
}

// unswept spans the erasures that are yet to be swept. It is zero if there are none.
type unswept struct{ first, last time.Duration }

// Unswept returns a time no later than the first erasure that is yet to be swept, or zero.
func (l *Ledger) Unswept() time.Duration { return l.unswept.first }

func (r *Swept) applyTo(l *Ledger) {
	if l.unswept.first = max(l.unswept.first, r.Through); l.unswept.last <= r.Through {
		l.unswept = unswept{}
	}
	maps.DeleteFunc(l.erasures, func(_ string, e Erasure) bool { return e.at <= r.Through })
}

func (l *Ledger) restateUnswept(yield func(Record) bool) bool {
	span := l.unswept
	return span.first == 0 || yield(&Erased{At: span.first}) && yield(&Erased{At: span.last})
}

const aliasPrefix, aliasBytes = "erased-", 10

// Alias stands for an erased player in one match, or on one ticket that had none. Nothing links two of a player's.
func Alias(in, player string) string {
	return fmt.Sprintf("%s%.*x", aliasPrefix, aliasBytes, sha256.Sum256(fmt.Appendf(nil, "%q %s", in, player)))
}

// keyAlias stands for a ticket's key that had an erased id in it. The rest of the party, who know the key, can find it.
func keyAlias(key string) string {
	if isAlias(key) {
		return key
	}
	return Alias("", key)
}

func isAlias(id string) bool {
	return len(id) == len(aliasPrefix)+2*aliasBytes && strings.HasPrefix(id, aliasPrefix)
}

// aliasOn returns a player's on one of the tickets that ended. It is the same before and after the key is erased.
func (r *Ended) aliasOn(t TicketSummary, player string) string {
	if r.Match != nil {
		return Alias(r.Match.ID, player)
	}
	return Alias(keyAlias(t.ID), player)
}

// Had reports whether a player was on one of the tickets that ended, even if they have been erased since.
func (r *Ended) Had(t TicketSummary, player string) bool {
	return slices.Contains(t.Players, player) || slices.Contains(t.Players, r.aliasOn(t, player))
}

// MayHaveAlias is a quick test of whether an erased player was in a remembered match.
func (l *Ledger) MayHaveAlias(queue, match string) bool {
	kept := cmp.Or(l.matches[queue], noMatches).recent.lookUp(name{ofMatch, match})
	return kept.exists() && bytes.Contains(kept.packed(), []byte(aliasPrefix))
}

// TicketsNaming returns the waiting tickets that would avoid, befriend or join a player.
func (l *Ledger) TicketsNaming(player string) (naming []*Ticket) {
	for t := range l.Tickets() {
		for i := range t.Size() {
			if d := t.member(i).Details; d != nil && (slices.Contains(d.Avoid, player) || slices.Contains(d.Friends, player) || d.Join != nil && d.Join.Player == player) {
				naming = append(naming, t)
				break
			}
		}
	}
	return naming
}

func (r *Erased) applyTo(l *Ledger) {
	l.unswept = unswept{min(cmp.Or(l.unswept.first, r.At), r.At), max(l.unswept.last, r.At)}
	if r.Player == "" {
		return
	}
	matches, cooldowns := map[string]bool{}, 0
	l.outcomes.erase(r.Player, matches)
	for _, m := range l.matches {
		m.recent.erase(r.Player, matches)
		for _, life := range m.lives {
			life.erase(r.Player, matches)
		}
	}
	for key, c := range l.cooldowns.byPlayer {
		if key.name == r.Player {
			l.cooldowns.forgiven.Clear(c)
			delete(l.cooldowns.byPlayer, key)
			cooldowns++
		}
	}
	if r.Tickets+len(matches)+cooldowns > 0 {
		before := l.erasures[r.Player]
		l.erasures[r.Player] = Erasure{before.Tickets + r.Tickets, before.Matches + len(matches), before.Cooldowns + cooldowns, r.At}
	}
}

// erase notes the matches that named the player. The index knows only their latest, so it searches the bytes.
func (o *outcomes) erase(player string, matches map[string]bool) {
	id, first := []byte(player), o.packed.first
	for i, b := range o.packed.blocks {
		if !bytes.Contains(b.data, id) {
			continue
		}
		start := first - first%perBlock + i*perBlock
		for serial := uint32(start); serial != uint32(start+perBlock); serial++ {
			if o.packed.get(serial).has(name{ofPlayer, player}) {
				o.eraseFrom(serial, player, matches)
			}
		}
	}
}

func (o *outcomes) eraseFrom(serial uint32, player string, matches map[string]bool) {
	kept := o.packed.get(serial)
	e := kept.unpack()
	t := &e.Tickets[slices.IndexFunc(e.Tickets, func(t TicketSummary) bool { return slices.Contains(t.Players, player) })]
	alias := e.aliasOn(*t, player)
	if m := e.Match; m != nil {
		matches[m.ID] = true
		for _, team := range m.Teams {
			for i := range team {
				if team[i].Player == player {
					team[i].Player = alias
				}
			}
		}
		if u, is := o.undelivered[m.ID]; is {
			u.profiles = slices.DeleteFunc(slices.Clone(u.profiles), func(p Profile) bool { return p.Player == player })
			o.undelivered[m.ID] = u
		}
	}
	t.Players, e.Reason = replaced(t.Players, player, alias), model.ReasonWithout(e.Reason, player)
	if strings.Contains(t.ID, player) { // a caller chose the key
		t.ID, o.aliasedBefore = keyAlias(t.ID), o.packed.end
	}

	var c codec.Codec
	pack(&c, e)
	clear(kept.packed())
	b := kept.block
	kept.from, b.data = uint32(len(b.data)), append(b.data, c.Data...)
	kept.to = uint32(len(b.data))
	o.list(name{ofTicket, t.ID}, serial)
	o.list(name{ofPlayer, alias}, serial)
}

// erase must follow that of the life's match. Records share its slices and its ending, so it changes neither.
func (life *Life) erase(player string, matches map[string]bool) {
	if slices.Contains(life.Joined, player) {
		life.Joined, matches[life.Match] = replaced(life.Joined, player, Alias(life.Match, player)), true
	}
	if e := life.Ending; e != nil && matches[life.Match] {
		life.Ending = &Ending{e.How, e.At, model.ReasonWithout(e.Reason, player), replaced(e.Absent, player, Alias(life.Match, player))}
	}
}

func replaced(players []string, player, alias string) []string {
	players = slices.Clone(players)
	if i := slices.Index(players, player); i >= 0 {
		players[i] = alias
	}
	return players
}
