package ledger

import (
	"cmp"
	"reflect"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/model"
)

// Format 1 had no room for new fields. It put those of a record, or a whole record of a new kind,
// in an addendum: a [Dissolved] whose match began with one of these. No match's id begins with a zero.
const (
	newFields = "\x00\x01"
	newRecord = "\x00\x02"
)

// addDissolved adds one of format 1 to the records before it, and unwraps it if it is an addendum.
func addDissolved(records []Record, d *Dissolved) []Record {
	mark := d.Match[:min(len(d.Match), len(newFields))]
	switch c := codec.Addendum([]byte(d.Match[len(mark):])); {
	case mark == newFields && len(records) > 0:
		readAddendum(c, records[len(records)-1])
	case mark != newRecord:
		records = append(records, d)
	default:
		if record := readOne(c); record != nil {
			readAddendum(c, record)
			records = append(records, record)
		}
	}
	return records
}

func readAddendum(c *codec.Codec, record Record) {
	switch r := record.(type) {
	case *Queued:
		readQueuedAddendum(c, r)
	case *Proposed:
		readMatchAddendum(c, r.Match, func() { codec.Texts(c, &r.Accepted) }, func() {})
	case *Drained:
		codec.Text(c, &r.Drain.Host)
	case *Recent:
		readAddendum(c, &r.Ended)
	case *Ended:
		for i := range r.Tickets {
			codec.Text(c, &r.Tickets[i].Queue)
		}
		readMatchAddendum(c, r.Match, func() { codec.Integer(c, &r.Recall) }, func() {
			codec.List(c, &r.Profiles, codeProfile)
			codec.Flag(c, &r.Over)
		})
	case *Reserved:
		r.codeForServer(c)
		codeSeatData(c, &r.Seat)
	case *Migrated:
		for i := range r.Moves {
			codeSeatData(c, &r.Moves[i].Seat)
		}
	case *Remembered:
		r.codeEntries(c)
	}
}

func readQueuedAddendum(c *codec.Codec, r *Queued) {
	codec.List(c, &r.Also, model.CodeAlternative)
	if len(r.Members) == 0 {
		return
	}
	first := r.Members[0].EditDetails()
	first.CodeTeam(c)
	for _, m := range r.Members {
		codec.Text(c, &cmp.Or(m.Details, new(model.Details)).Data)
	}
	if first.CodeDestination(c); reflect.ValueOf(*first).IsZero() {
		r.Members[0].Details = nil
	}
}

// readMatchAddendum also reads the record's own fields, which lie between those of its match.
// A record without a match has none that is not empty.
func readMatchAddendum(c *codec.Codec, m *model.Match, beforeBots, afterBots func()) {
	if m == nil {
		return
	}
	codec.List(c, &m.Attributes, model.CodeAttribute)
	beforeBots()
	codec.List(c, &m.Bots, model.CodeBot)
	afterBots()
	codec.Text(c, &m.Kind)
	codec.Text(c, &m.Host)
	codec.Text(c, &m.Code)
}
