package escape_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/internal/escape"
)

func TestWhatIsEscaped(t *testing.T) {
	const text = "é中😀 \u009b\u202e\x7f\x1b\r\U000e0041\x9b\t\n"
	var written strings.Builder
	if _, err := escape.Writer(&written).Write([]byte(text)); err != nil {
		t.Fatal(err)
	}
	if got, want := written.String(), `é中😀 \u009b\u202e\u007f\u001b\u000d\udb40\udc41`+"\ufffd\t\n"; got != want {
		t.Errorf("Writer gives %q, not %q", got, want)
	}
	if got, want := escape.Line(text), `é中😀 \u009b\u202e\x7f\x1b\r\U000e0041`+"\ufffd"+`\t\n`; got != want {
		t.Errorf("Line gives %q, not %q", got, want)
	}
}

func TestJSONKeepsItsValueHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		data, _ := json.Marshal(text)
		var written strings.Builder
		w := escape.Writer(&written)
		for part := range slices.Chunk(data, rapid.IntRange(1, 9).Draw(t, "part")) {
			if n, err := w.Write(part); n != len(part) || err != nil {
				t.Fatal(n, err)
			}
		}
		var read string
		if err := json.Unmarshal([]byte(written.String()), &read); err != nil || read != text {
			t.Fatalf("%s is read as %q, %v", &written, read, err)
		}
		if strings.ContainsFunc(written.String(), func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("%q is not escaped", &written)
		}
	})
}
