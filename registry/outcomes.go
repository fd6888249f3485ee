package registry

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// outcomes remembers how tickets ended, for those whose reply was lost.
type outcomes struct {
	oldestFirst []*Ended
	latest      time.Duration
	byTicket    map[string]*Ended
	byPlayer    map[string]*Ended // the latest
	byMatch     map[string]*Ended
}

func newOutcomes() outcomes {
	return outcomes{byTicket: map[string]*Ended{}, byPlayer: map[string]*Ended{}, byMatch: map[string]*Ended{}}
}

func (o *outcomes) add(e *Ended) {
	if known := o.byTicket[e.Tickets[0].ID]; known != nil && known.At == e.At {
		return
	}
	// Only a checkpoint restates outcomes that are older than ones already here.
	late := e.At < o.latest
	o.latest = max(o.latest, e.At)
	o.oldestFirst = append(o.oldestFirst, e)
	if e.Match != nil && !e.Match.Running {
		o.byMatch[e.Match.ID] = e
	}
	for _, stub := range e.Tickets {
		o.byTicket[stub.ID] = e
		for _, player := range stub.Players {
			if !late || o.byPlayer[player] == nil || o.byPlayer[player].At < e.At {
				o.byPlayer[player] = e
			}
		}
	}
}

// sort restores the order that reading a checkpoint upsets.
func (o *outcomes) sort() {
	slices.SortStableFunc(o.oldestFirst, func(a, b *Ended) int { return cmp.Compare(a.At, b.At) })
}

// nextForgotten returns when the oldest outcome may go. A match stays for as
// long as its fleet has not been told.
func (o *outcomes) nextForgotten() time.Duration {
	if len(o.oldestFirst) == 0 || o.oldestFirst[0].Undelivered {
		return runoff.Never
	}
	return o.oldestFirst[0].At + api.OutcomeKept
}

func (o *outcomes) forgetOldest() {
	e := o.oldestFirst[0]
	o.oldestFirst[0], o.oldestFirst = nil, o.oldestFirst[1:]
	if e.Match != nil && !e.Match.Running {
		delete(o.byMatch, e.Match.ID)
	}
	for _, stub := range e.Tickets {
		if o.byTicket[stub.ID] == e {
			delete(o.byTicket, stub.ID)
		}
		for _, player := range stub.Players {
			if o.byPlayer[player] == e {
				delete(o.byPlayer, player)
			}
		}
	}
}

func (o *outcomes) remembers(e *Ended) bool { return o.byTicket[e.Tickets[0].ID] == e }

// find returns the ticket with this id or, given none, the player's latest.
func (o *outcomes) find(id, player string) (*Ended, Stub) {
	e := o.byTicket[id]
	if id == "" {
		e = o.byPlayer[player]
	}
	if e == nil {
		return nil, Stub{}
	}
	return e, e.Tickets[slices.IndexFunc(e.Tickets, func(s Stub) bool {
		return s.ID == id || id == "" && slices.Contains(s.Players, player)
	})]
}
