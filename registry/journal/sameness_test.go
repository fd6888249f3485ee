package journal

import (
	"hash/maphash"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
)

// A fingerprint stands for all that a ledger holds, by kind of record and in any order.
type fingerprint map[reflect.Type]uint64

var fingerprintSeed = maphash.MakeSeed()

// fingerprintOf leaves out what each process's own clock decides: how long an
// outcome is kept beyond the time that is promised.
//
// Recent matches and outcomes come last, and are most of a ledger. They stay for minutes, so it is
// enough to take them in at every 64th page.
func fingerprintOf(checkpoint iter.Seq[ledger.Record], page uint64, now time.Duration) fingerprint {
	sums := fingerprint{}
	var c codec.Codec
	for record := range checkpoint {
		e, ended := record.(*ledger.Ended)
		if _, recent := record.(*ledger.Recent); (ended || recent) && page%64 != 0 {
			break
		}
		if ended {
			if e.Grace = 0; e.At+api.OutcomeKept <= now+time.Microsecond {
				continue
			}
		}
		if u, ok := record.(*ledger.Unseated); ok && u.Ended+api.OutcomeKept <= now+time.Microsecond {
			continue
		}
		c.Data = c.Data[:0]
		ledger.Write(&c, record)
		sums[reflect.TypeOf(record)] += maphash.Bytes(fingerprintSeed, c.Data)
	}
	return sums
}

// A pageID tells a page from those that rivals meant for the same place.
type pageID struct {
	leader   string
	sequence uint64
}

// wrote notes what a leader's ledger held as it handed out a page.
func (s *simulation) wrote(n *node, page *Page) {
	s.ledgers[pageID{n.title, page.Sequence}] = fingerprintOf(n.writer.ledger.Checkpoint(), page.Sequence, s.now)
}

// compare checks that a standby which has just read a page holds the same.
func (s *simulation) compare(r *Reader) {
	want, known := s.ledgers[pageID{r.Signature().Leader, r.Sequence()}]
	if !known || !r.whole { // a claim has no ledger behind it yet
		return
	}
	s.compared++
	got := fingerprintOf(r.Ledger().Checkpoint(), r.Sequence(), r.Time())
	for _, k := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[k] != want[k] {
			s.failf("after page %d, a standby's records of type %v are not its leader's", r.Sequence(), k)
		}
	}
}
