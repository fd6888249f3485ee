package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff/forecast"
)

// formatOne is what testdata/format-1.page holds. Neither may ever change.
func formatOne() []ledger.Record {
	pool := model.PoolKey{Queue: "ranked", Version: "1.4.2"}
	match := &model.Match{
		ID: "m1", Pool: pool, Datacenter: "oregon", Address: "game.example:7777", Server: "s1", Secret: "hush",
		Teams: [][]model.Seat{{{Player: "ada", Role: "tank", Ping: 310, Best: 185}}, {{Player: "auth0|bø", Ping: 440, Best: 440}}},
	}
	return []ledger.Record{
		&ledger.Numbered{Datacenters: []string{"oregon", "salt-lake"}},
		&ledger.Queued{Ticket: "t1", Pool: pool, Arrived: 1_800_000_000 * time.Second, Attempts: 2, Members: []model.Member{
			{ID: "ada", Skill: 1520.5, Pings: datacenter.Pings{310, 185}, Details: &model.Details{
				Roles: []string{"tank"}, Attributes: []model.Attribute{{Name: "platform", Value: "pc"}},
				CrossPlay: []string{"platform"}, Avoid: []string{"cy"}, Friends: []string{"di"}, League: 3,
			}},
			{ID: "auth0|bø", Skill: -1, Pings: datacenter.Pings{440, datacenter.Unreachable}},
		}},
		&ledger.Held{Ticket: "t1", Inbox: "_INBOX.a", Since: 1, Until: 2},
		&ledger.Proposed{Match: match, Tickets: []string{"t1", "t2"}, Unready: []string{"t2"}},
		&ledger.Dissolved{Match: "m1"},
		&ledger.Ended{At: 9, Queue: "ranked", State: api.Matched, Match: match, Undelivered: true, Grace: 4,
			Tickets: []ledger.TicketSummary{{ID: "t1", Arrived: 3, Players: []string{"ada", "auth0|bø"}}}},
		&ledger.Ended{At: 9, Queue: "ranked", State: api.Expired, Reason: "late", Tickets: []ledger.TicketSummary{{ID: "t3", Players: []string{"cy"}}}},
		&ledger.Delivered{Match: "m1"},
		&ledger.Drained{Drain: api.Drain{Datacenter: "oregon", Queue: "ranked", Version: "1"}, Undo: true},
		&ledger.Remembered{Pool: pool, History: forecast.History{Since: 1, Until: 5, Arrivals: []forecast.Arrival{
			{At: 4, Seats: 2, Skill: 1500, League: 1, AttributeHash: 1<<63 + 1, Pings: datacenter.Pings{1, 2}},
		}}},
	}
}

func pageOf(h header, records ...ledger.Record) []byte {
	c := codec.Codec{Data: []byte{Format}}
	for _, record := range records {
		ledger.Write(&c, record)
	}
	return seal(c.Data, h)
}

func TestPagesOpenWhole(t *testing.T) {
	want := header{sequence: 7, Signature: Signature{Leader: "a/term"}, at: time.Hour, marks: begins | Resigning}
	stored, err := os.ReadFile("testdata/format-1.page")
	if err != nil {
		t.Fatal(err)
	}
	for name, page := range map[string][]byte{"format 1": stored, "the present format": pageOf(want, formatOne()...)} {
		if h, records, err := open(page); err != nil || h != want || !reflect.DeepEqual(records, formatOne()) {
			t.Errorf("a page in %s opens as %+v, %+v, %v", name, h, records, err)
		}
	}
}

func TestAnyDamageToAPageIsNoticed(t *testing.T) {
	page := pageOf(header{sequence: 1}, formatOne()...)
	for i := range page {
		flipped := bytes.Clone(page)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, page[:i]} {
			if _, _, err := open(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gives %v", i, err)
			}
		}
	}
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(bytes.Clone(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestANewerFormatIsRefusedAsSuch(t *testing.T) {
	for _, page := range [][]byte{{Format + 1, 0xff}, {Format, 0x7e}} {
		if _, _, err := open(withChecksum(page)); !errors.Is(err, ErrNewerFormat) {
			t.Errorf("%x gives %v", page, err)
		}
	}
}

func TestAJournalWithPartsMissingIsRefused(t *testing.T) {
	type page struct {
		sequence, writtenAs int64
		marks               Marks
	}
	for name, c := range map[string]struct {
		pages []page
		want  error
	}{
		"a gap":                              {[]page{{1, 1, 0}, {3, 3, 0}}, ErrDamaged},
		"a page out of place":                {[]page{{1, 1, 0}, {2, 5, 0}}, ErrDamaged},
		"no start":                           {[]page{{5, 5, 0}, {6, 6, completes}}, ErrDamaged},
		"half a checkpoint":                  {[]page{{5, 5, begins}, {6, 6, 0}}, ErrDamaged},
		"a whole one after a trim that tore": {[]page{{4, 4, 0}, {5, 5, begins}, {6, 6, completes}}, nil},
	} {
		r := NewReader()
		var err error
		for _, p := range c.pages {
			err = errors.Join(err, r.Read(uint64(p.sequence), pageOf(header{sequence: p.writtenAs, marks: p.marks})))
		}
		if _, refused := r.Claim(Signature{Leader: "a"}); !errors.Is(errors.Join(err, refused), c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, err, refused, c.want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	page := pageOf(header{sequence: 1}, formatOne()...)
	f.Add(page[:len(page)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		h, records, err := open(withChecksum(body))
		if err != nil {
			return
		}
		page := pageOf(h, records...)
		h, records, err = open(page)
		if again := pageOf(h, records...); err != nil || !bytes.Equal(page, again) {
			t.Errorf("what was read does not survive being written: %v", err)
		}
	})
}
