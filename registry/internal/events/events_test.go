package events

import (
	"slices"
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

func TestEventsThatCannotBePublishedAreBoundedAndTheLossIsTold(t *testing.T) {
	l := ledger.New()
	log := New("main", l)
	log.Configure([]*model.Queue{{Name: "q", Events: true}})
	const size = 1 << 20
	for range 2 * MaxUnpublished / size {
		log.Ended(&ledger.Life{Queue: "q", Match: strings.Repeat("m", size), Ending: new(ledger.Ending)}, 1)
	}
	waiting, bytes := l.Unpublished()
	if last := waiting[len(waiting)-1]; bytes > MaxUnpublished+2*size || !strings.Contains(last.Event, `"type":"lost"`) {
		t.Fatalf("%d bytes wait, and the last is %.100s", bytes, last.Event)
	}

	standby := ledger.New()
	log.Published(waiting[len(waiting)-3].Serial)
	for record := range l.Checkpoint() {
		log.Ended(&ledger.Life{Queue: "q", Match: "later", Ending: new(ledger.Ending)}, 1)
		waiting, _ = l.Unpublished()
		standby.Apply(0, []ledger.Record{record, waiting[len(waiting)-1]})
	}
	if got, _ := standby.Unpublished(); !slices.Equal(got, waiting) || !strings.Contains(got[2].Event, "later") {
		t.Errorf("a standby has %d events, and its leader %d", len(got), len(waiting))
	}
}

func TestOnlyAReportCanComeAgainWithItsID(t *testing.T) {
	l := ledger.New()
	log := New("ended", l) // so that both ids begin alike
	log.Configure([]*model.Queue{{Name: "q", Events: true}})
	log.Ended(&ledger.Life{Queue: "q", Match: "m", Ending: new(ledger.Ending)}, 1)
	log.add("q", api.Event{Type: api.EventQueued}, 2)
	if waiting, _ := l.Unpublished(); !IsReported(waiting[0]) || IsReported(waiting[1]) {
		t.Errorf("%s and %s are not told apart", waiting[0].ID, waiting[1].ID)
	}
}
