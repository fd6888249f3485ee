package journal

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/registry/broker"
)

// Every field of every record is compared, for a codec that writes and reads by
// one description passes any round trip, however it is changed.
func TestTheReleasesPagesReadAsTheyWereWritten(t *testing.T) {
	for release, kinds := range map[string]int{"aa5b86f": 12, "d51066a": 18} {
		t.Run(release, func(t *testing.T) {
			fixtures := "../../internal/release/testdata/" + release
			got, gotKinds := spellOut(t, pagesIn(t, fixtures+"/data.zip"))
			if *dump == release {
				if err := os.WriteFile(fixtures+"/journal.txt", []byte(strings.Join(got, "\n")+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			text, err := os.ReadFile(fixtures + "/journal.txt")
			if err != nil {
				t.Fatal(err)
			}
			want := strings.Split(renamed.Replace(string(bytes.TrimSpace(text))), "\n")
			if len(got) != len(want) || gotKinds != kinds {
				t.Fatalf("read %d pages and records, of %d kinds; want %d, of %d", len(got), gotKinds, len(want), kinds)
			}
			for i := range want {
				if !slices.Equal(sorted(got[i]), sorted(want[i])) {
					t.Errorf("journal.txt:%d:\n got %s\nwant %s", i+1, got[i], want[i])
				}
			}
		})
	}
}

// renamed gives today's names to the types and fields that a release knew by others.
var renamed = strings.NewReplacer(".Wishes.", ".Details.", "  Cooled ", "  Cooldown ", ".Circle=", ".AttributeHash=")

// A field's name decides its place in a line.
func sorted(line string) []string { return slices.Sorted(strings.FieldsSeq(line)) }

var dump = flag.String("release.dump", "", "write this release's journal.txt, which only its own code may do")

// spellOut returns a line for each page and each record, and how many kinds of record there are.
func spellOut(t *testing.T, pages [][]byte) (lines []string, kinds int) {
	seen := map[string]bool{}
	for _, data := range pages {
		h, records, err := open(data)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprintf("page %d by %s %s at %d marked %d", h.sequence, h.Leader, h.Note, h.at, h.marks))
		for _, record := range records {
			value := reflect.ValueOf(record).Elem()
			seen[value.Type().Name()] = true
			lines = append(lines, "  "+value.Type().Name()+fields("", value))
		}
	}
	return lines, len(seen)
}

// fields spells out each exported field that is not zero, so a field that a later format adds changes nothing.
func fields(path string, v reflect.Value) (text string) {
	parts := map[string]reflect.Value{}
	switch {
	case v.IsZero():
	case v.Kind() == reflect.Pointer:
		return fields(path, v.Elem())
	case v.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(v.Type()) {
			if field.IsExported() && !field.Anonymous {
				parts[field.Name] = v.FieldByIndex(field.Index)
			}
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			parts[fmt.Sprint(i)] = v.Index(i)
		}
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			parts[key.String()] = value
		}
	default:
		return fmt.Sprintf(" %s=%s", path[1:], plain(v))
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		text += fields(path+"."+name, parts[name])
	}
	return text
}

// plain does not go through a type's String method, which may change.
func plain(v reflect.Value) string {
	switch {
	case v.CanInt():
		return fmt.Sprint(v.Int())
	case v.CanUint():
		return fmt.Sprint(v.Uint())
	}
	return fmt.Sprintf("%#v", v.Interface())
}

func pagesIn(t *testing.T, path string) (pages [][]byte) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := zip.OpenReader(path)
	must(err)
	defer archive.Close()
	data := t.TempDir()
	must(os.CopyFS(data, archive))
	b, err := broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: data})
	must(err)
	defer b.Close()
	conn, err := nats.Connect(b.URL())
	must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(err)
	stream, err := js.Stream(t.Context(), StreamName("main"))
	must(err)
	state := stream.CachedInfo().State
	for sequence := state.FirstSeq; sequence <= state.LastSeq; sequence++ {
		msg, err := stream.GetMsg(t.Context(), sequence)
		must(err)
		pages = append(pages, msg.Data)
	}
	return pages
}
