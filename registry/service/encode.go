package service

import (
	standard "encoding/json"
	"maps"
	"slices"

	"github.com/segmentio/encoding/json" // faster than the standard encoder, but it ignores omitzero

	"github.com/caucus/caucus/registry/api"
)

// encode is for the api's messages, whose every value has a JSON form.
func encode[T any](message T) []byte {
	data, err := standard.Marshal(message)
	if err != nil {
		panic(err)
	}
	return data
}

func appendJSON[T any](data []byte, value *T) []byte {
	data, err := json.Append(data, value, json.EscapeHTML|json.SortMapKeys|json.TrustRawMessage) // a player's data was checked as it came
	if err != nil {
		panic(err)
	}
	return data
}

// An encoder is for the messages that every player costs. What it returns is valid until its next call.
type encoder struct {
	buffer       []byte
	list         []byte // of answers
	match        *api.Match
	encodedMatch []byte
	keys         []string
}

// ticket encodes a match once, for all the replies that carry it. It takes the match out of the ticket.
func (e *encoder) ticket(t *api.Ticket) []byte {
	match := t.Match
	t.Match = nil
	e.buffer = appendJSON(e.buffer[:0], t)
	if match == nil {
		return e.buffer
	}
	if e.match != match {
		e.match, e.encodedMatch = match, appendJSON(e.encodedMatch[:0], match)
	}
	e.reopen("match")
	e.buffer = append(append(e.buffer, e.encodedMatch...), '}')
	return e.buffer
}

var noRoomInReply = encode(api.Refusal{Error: api.ErrBusy.Errorf("the reply has no room for this answer; ask again")})

// answers returns no more than limit bytes. Every ticket of a batch has a name, so its outcome will keep.
func (e *encoder) answers(all []api.Answer, limit int) []byte {
	e.list = append(e.list[:0], `{"answers":[`...)
	for i, a := range all {
		var answer []byte
		if a.Error != nil {
			answer = encode(api.Refusal{Error: a.Error})
		} else {
			answer = e.ticket(a.Ticket)
		}
		if leastForTheRest := (len(all) - i) * (len(noRoomInReply) + 1); len(e.list)+len(answer)+leastForTheRest > limit {
			answer = noRoomInReply
		}
		e.list = append(append(e.list, answer...), ',')
	}
	return append(e.list[:len(e.list)-1], "]}"...)
}

// allocation walks the maps of players itself, which is most of the work if left to reflection.
func (e *encoder) allocation(a *api.Allocation) []byte {
	e.buffer = appendJSON(e.buffer[:0], &struct {
		api.Allocation           // not by pointer, through which this encoder misreads omitempty
		Pings          *struct{} `json:"pings,omitempty"` // these hide the allocation's
		Players        *struct{} `json:"players,omitempty"`
	}{Allocation: *a})
	addMap(e, "pings", a.Pings)
	if len(a.Players) > 0 {
		addMap(e, "players", a.Players)
	}
	return e.buffer
}

// reopen begins another field of the object in the buffer.
func (e *encoder) reopen(field string) {
	e.buffer = append(append(append(e.buffer[:len(e.buffer)-1], `,"`...), field...), `":`...)
}

func addMap[V any](e *encoder, field string, m map[string]V) {
	e.reopen(field)
	e.keys = slices.AppendSeq(e.keys[:0], maps.Keys(m))
	slices.Sort(e.keys)
	e.buffer = append(e.buffer, '{')
	value := new(V)
	for i, key := range e.keys {
		if i > 0 {
			e.buffer = append(e.buffer, ',')
		}
		*value = m[key]
		e.buffer = appendJSON(append(json.AppendEscape(e.buffer, key, json.EscapeHTML), ':'), value)
	}
	e.buffer = append(e.buffer, "}}"...)
}
