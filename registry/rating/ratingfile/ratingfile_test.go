package ratingfile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating/ratingfile"
	"github.com/caucus/caucus/registry/wire"
)

const (
	table = "player,rating,deviation,matches\nzoë,1877.5,80,12\n76561198000000001,1200,,\n"
	first = `{"player": "zoë", "rating": 1877.5, "deviation": 80, "matches": 12}`
)

func read(file string) ([]api.ImportedRating, string, error) {
	ratings, warnings, err := ratingfile.Read(strings.NewReader(file))
	return ratings, strings.Join(warnings, "\n"), err
}

func TestRatingsAreTheSameHoweverTheyWereExported(t *testing.T) {
	want := []api.ImportedRating{{Player: "zoë", Rating: new(1877.5), Deviation: 80, Matches: 12}, {Player: "76561198000000001", Rating: new(1200.0)}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(table, ",", "\t"))
	for name, file := range map[string]string{
		"CSV":             table,
		"Excel":           "\uFEFFsep=,\r\n" + strings.ReplaceAll(table, "\n", "\r\n,,,\r\n"),
		"Unicode text":    utf16,
		"decimal commas":  strings.NewReplacer(",", ";", ".", ",").Replace(table),
		"thousands":       strings.NewReplacer("1877.5", `"1,877.5"`, "1200", "1\u202f200").Replace(table),
		"a title":         "Ratings, by \"player\"\n\n" + table,
		"spaces":          strings.ReplaceAll(table, ",", " , "),
		"a data frame":    ",Rating,Player,Matches,Deviation,league\n0,1877.5,zoë,12.0,80.0,7\n1,1200.0,76561198000000001,NaN,NULL,2",
		"JSON Lines":      first + "\r\n\r\n" + `{"player": "76561198000000001", "rating": 1200, "league": 2}`,
		"numbers as text": `{"player": "zoë", "rating": " 1877.5", "deviation": "80", "matches": "12"}` + "\n" + `{"player": 76561198000000001, "rating": "1200", "matches": ""}`,
		"a JSON array":    "[\n  " + first + ",\n  {\n    \"player\": 76561198000000001,\n    \"rating\": 1200\n  }\n]\n",
	} {
		if got, warnings, err := read(file); !reflect.DeepEqual(got, want) || warnings != "" {
			t.Errorf("%s: got %+v, %q, %v", name, got, warnings, err)
		}
	}
}

func TestIDsAndRanksSurviveADataFrame(t *testing.T) {
	for file, want := range map[string]string{
		"player,rating\n12.0,1500\n13.0,1500":                             `[{"player":"12","rating":1500},{"player":"13","rating":1500}]`,
		"player,rating\n2.0,1500\n007,1500":                               `[{"player":"2.0","rating":1500},{"player":"007","rating":1500}]`,
		`{"player": 12.0, "rating": 1500, "rank": {"points": "9"}}`:       `[{"player":"12","rating":1500,"rank":{"points":9}}]`,
		"player,rating,rank.points,rank.matches,rank.tier\na,1500,9,0,Go": `[{"player":"a","rating":1500,"rank":{"points":9,"matches":0}}]`,
	} {
		ratings, warnings, err := read(file)
		if got, _ := json.Marshal(ratings); string(got) != want || warnings != "" {
			t.Errorf("%q gives %s, %q, %v", file, got, warnings, err)
		}
	}
}

func TestWhatIsDoubtfulDrawsAWarning(t *testing.T) {
	for file, want := range map[string]string{
		`{"player": "ada", "rating": 27.1, "deviation": 4.5}`:  "most of its ratings are under 500",
		"player,rating\na,15000\nb,9000\nc,1000":               "most of its ratings are over 4000",
		`{"player": "ada", "rating": 1720, "rd": 6, "RD": 7}`:  "were ignored: rd",
		`{"player": "ada ", "rating": 1720}`:                   `line 1: ids are exact, so "ada " is not the player "ada"`,
		"player,rating\nzoe\u0308,1500":                        `is not the player "zo\u00eb"`,
		"player,rating\na,950\nb,\"1,877\"":                    "line 3: 1,877 was read as 1877",
		"Steam ID,ELO\n1,1500":                                 `"Steam ID" was read as player` + "\n" + `the column "ELO" was read as rating`,
		"player,user_id,rating,volatility\nada,7,1500,0.06\n ": "were ignored: user_id, volatility",
	} {
		if _, warnings, err := read(file); err != nil || !strings.Contains(warnings, want) {
			t.Errorf("%q gives %q, %v; want %q", file, warnings, err, want)
		}
	}
}

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	const lines = first + "\n\n"
	for file, want := range map[string]string{
		"\n":                            "it has no ratings",
		"[]":                            "it has no ratings",
		"player,rating\n":               "it has no ratings",
		"ada,1720\nbo,1500":             "no row names the columns player and rating",
		"id,name,rating\n1,ada,1500":    `line 1: either "id" or "name" could be the column player`,
		"player;rating\na;1.877\nb;9.5": `line 3: rating: "9.5" is ambiguous`,
		"player,rating,\nada,1877,5,":   `line 2: "5" is in column 3, which has no name`,
		table + `bo,"1877,5",,`:         `line 4: rating: "1877,5" is ambiguous`,
		table + "Total,3077.5,,":        `line 4: "Total" seems to sum up the rest`,
		table + "bo,1877,5,80,12":       "line 4: \"12\" is in column 5, which has no name",
		table + "bo,18":                 "line 4: it ends before column matches",
		table + "bo,NULL,,":             "line 4: rating: is required",
		table + "bo,high,,":             `line 4: rating: "high" must be a plain number`,
		table + "bo,1500,,1.5":          "must be a whole number",
		table + ",1500,,":               "line 4: player: must be text",
		table + "7.65612E+16,1500,,":    "line 4: the id 7.65612E+16 has lost digits",
		table + "zo\xeb,1500,,":         "save the file as CSV UTF-8",
		table + "zoë ,1500,,":           `line 4: "zoë" is on line 2 too`,
		table + `"bo,1500,,`:            "line 4: extraneous or missing",
		"[" + first + ",":               "line 1: the JSON array has no ]",
		`{"ratings": [` + first + `]}`:  "these fields are unknown: ratings",

		table + strings.Repeat("x", 2<<20):                       "line 3: the row after this is longer",
		lines + `ada,1720`:                                       "line 3: body: malformed JSON",
		lines + `{"player": "bo", "rating": NaN}`:                "invalid character 'N'",
		lines + `{"player": "bo"}`:                               "line 3: rating: is required",
		lines + `{"player": "bo", "rating": "1,877"}`:            `line 3: rating: must be a plain number, not "1,877"`,
		lines + `{"player": "bo", "rating": "1e9"}`:              "line 3: rating: must be from",
		lines + `{"player": 7.656119800000001e16, "rating": 1}`:  "may have lost digits",
		lines + `{"player": 76561198000000000.0, "rating": 100}`: "may have lost digits",
		lines + first: `line 3: "zoë" is on line 1 too`,
		lines + "{\"player\": \"zo\xeb\", \"rating\": 1}": "line 3: player: is not valid UTF-8",
		lines + strings.Repeat("x", 2<<20):                "line 3: is longer",
	} {
		if ratings, _, err := read(file); ratings != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.120q: got %v, want %q", file, err, want)
		}
	}
}

func TestEveryPageFitsInARequest(t *testing.T) {
	const longest = -0.0000012345678901234567
	rank := &api.ImportedRank{Points: new(api.MaxPoints), Change: -api.MaxPoints, Matches: new(math.MaxInt32), Wins: math.MaxInt32}
	for _, id := range []string{"<", strings.Repeat("<", 20), strings.Repeat("<", api.MaxText)} {
		ratings, sent := make([]api.ImportedRating, 1001), 0
		for i := range ratings {
			ratings[i] = api.ImportedRating{Player: id, Rating: new(longest), Deviation: -longest, Matches: math.MaxInt32, Rank: rank}
		}
		for page := range ratingfile.Pages(ratings) {
			request, _ := json.Marshal(api.Import{Ratings: page})
			if sent += len(page); wire.Decode(request, new(api.Import)) != nil {
				t.Fatalf("a page of %d has %d bytes, and is refused", len(page), len(request))
			}
		}
		if sent != len(ratings) {
			t.Errorf("%d of %d were sent", sent, len(ratings))
		}
	}
}

// Whatever is read, the registry takes.
func FuzzRead(f *testing.F) {
	f.Add("a title\r\n;user_id;Elo;rank.points;\r\n0;7;1.877,5;9;\r\n")
	f.Add("\ufeff" + first + "\r\n\n" + `{"player": 7, "rating": "1e3", "rank": {"points": 9, "tier": "Gold"}, "elo": 1}`)
	f.Add("[" + first + "]")
	f.Fuzz(func(t *testing.T, file string) {
		ratings, _, err := read(file)
		if err == nil && len(ratings) == 0 {
			t.Fatal("it gave neither ratings nor a fault")
		}
		for page := range ratingfile.Pages(ratings) {
			request, _ := json.Marshal(api.Import{Ratings: page})
			if got, refusal := wire.Decoded[api.Import](request); refusal != nil || !reflect.DeepEqual(got.Ratings, page) {
				t.Fatalf("%+v arrives as %+v, %v", page, got, refusal)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, form := range map[string]struct{ top, row string }{
		"csv":  {"player,rating,deviation,matches\n", "%d,%d.25,80,12\n"},
		"json": {"", `{"player": "%d", "rating": %d.25, "deviation": 80, "matches": 12}` + "\n"},
	} {
		for _, rows := range []int{250_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", rows), func(b *testing.B) {
				file := []byte(form.top)
				for i := range rows {
					file = fmt.Appendf(file, form.row, 76561198000000000+i, 1000+i%1000)
				}
				for b.Loop() {
					if ratings, _, err := ratingfile.Read(bytes.NewReader(file)); len(ratings) != rows {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
