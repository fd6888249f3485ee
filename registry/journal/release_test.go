package journal

import (
	"archive/zip"
	"bytes"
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
	const fixtures = "../../internal/release/testdata/"
	var got []string
	kinds := map[string]bool{}
	for _, data := range pagesIn(t, fixtures+"data.zip") {
		h, records, err := open(data)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("page %d by %s at %d marked %d", h.sequence, h.leader, h.at, h.marks))
		for _, record := range records {
			value := reflect.ValueOf(record).Elem()
			kinds[value.Type().Name()] = true
			got = append(got, "  "+value.Type().Name()+fields("", value))
		}
	}
	text, err := os.ReadFile(fixtures + "journal.txt")
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Split(string(bytes.TrimSpace(text)), "\n")
	if len(got) != len(want) || len(kinds) != 12 {
		t.Fatalf("read %d pages and records, of %d kinds; want %d, of 12", len(got), len(kinds), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("journal.txt:%d:\n got %s\nwant %s", i+1, got[i], want[i])
		}
	}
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
	for sequence := range stream.CachedInfo().State.LastSeq {
		msg, err := stream.GetMsg(t.Context(), sequence+1)
		must(err)
		pages = append(pages, msg.Data)
	}
	return pages
}
