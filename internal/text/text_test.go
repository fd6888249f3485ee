package text_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/caucus/caucus/internal/text"
)

func TestValuesThatLookTheSameHaveOneSpelling(t *testing.T) {
	for want, spellings := range map[string][]string{
		"1.4.2":      {"1.4.2\n", " 1.4.2\r\n", "\uFEFF1.4.2", "1.4.2\x00", "１．４．２", "1.4\u200b.2", "\u200e1.4.2\u00a0"},
		"King's Row": {"King’s Row", "King's  Row", "King's\u00a0Row", "King's\tRow", "King's \u200b Row\u3000"},
		"café":       {"cafe\u0301", "cafe\u00ad\u0301"},
		"salt-lake":  {"salt–lake", "salt\u2011lake"},
		"ダスト":        {"ﾀﾞｽﾄ"},
		"":           {" ", "\u200b\n", "\u3164"},
		"zo\xeb ":    nil,
	} {
		for _, spelling := range append(spellings, want) {
			if got := text.Normal(spelling); got != want {
				t.Errorf("%+q is %+q, not %+q", spelling, got, want)
			}
		}
	}
}

func TestValuesThatLookDifferentStayDifferent(t *testing.T) {
	for a, b := range map[string]string{"dust 2": "dust2", "cafe": "café", "1.4": "1.40", "de_dust": "de-dust", "maße": "masse"} {
		if text.Same(a, b) {
			t.Errorf("%q and %q are the same", a, b)
		}
	}
	if text.Normal("1a") == text.Normal("1A") || !text.Same("CAFÉ ", "cafe\u0301") {
		t.Error("letter case must count for Normal, and not for Same")
	}
	if got := text.Trim("\uFEFF ａ  da\u200b\n"); got != "ａ  da" {
		t.Errorf("trimmed, the id is %+q", got)
	}
}

// A value passes the gate, the registry and a game server, and each may normalise it again.
func TestASecondPassChangesNothing(t *testing.T) {
	awkward := rapid.RuneFrom([]rune(" \t\u00a0\u200b\u0301\u0307\u0308\u0345´¨’iIİıjJǰßẞΣςᾳǅ™ﬁ\u1100\u1161\u3164"))
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.OneOf(awkward, awkward, rapid.Rune())).Draw(t, "value")
		for name, form := range map[string]func(string) string{"Normal": text.Normal, "Fold": text.Fold, "Upper": text.Upper} {
			if once := form(value); form(once) != once || form(text.Normal(value)) != once {
				t.Fatalf("%s gives %+q, then %+q, and after Normal %+q", name, once, form(once), form(text.Normal(value)))
			}
		}
	})
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := strings.Repeat("é\n\nline\n", 1000)
	for _, end := range []string{"\n", "\r\n", "\r"} {
		saved := strings.ReplaceAll(want, "\n", end)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
		for _, file := range []string{saved, "\uFEFF" + saved, wide} {
			whole, err := text.ReadAll(strings.NewReader(file), len(want))
			slowly, _ := text.ReadAll(iotest.OneByteReader(strings.NewReader(file)), len(want))
			if err != nil || string(whole) != want || !bytes.Equal(whole, slowly) {
				t.Errorf("%.20q gives %.20q and %.20q, %v", file, whole, slowly, err)
			}
		}
	}
	if _, err := text.ReadAll(strings.NewReader(want), 1<<10); err == nil || !strings.Contains(err.Error(), "limit of 1 KiB") {
		t.Errorf("too large a file gives %v", err)
	}
}

func TestAListHasAnEntryToALine(t *testing.T) {
	var got []string
	for line, entry := range text.Entries([]byte("# all\n a \n\u00a0\nb # why\n\uFEFFc")) {
		got = append(got, fmt.Sprint(line, entry))
	}
	if want := "2a 4b 5c"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
