package config

import (
	"strings"
	"testing"
)

func TestALookAlikeIsNamedWithItsPlace(t *testing.T) {
	const advice = "; outside straight quotes, type only plain ASCII"
	for line, want := range map[string]string{
		"teams\u00a0= 2":                      "column 6 has U+00A0 (no-break space)",
		"teams =\u00a02":                      "column 8 has U+00A0 (no-break space)",
		"\u00a0\u00a0teams = 2":               "column 1 has U+00A0 (no-break space)",
		"teams = 2\u00a0# two":                "column 10 has U+00A0 (no-break space)",
		"max_ping = 1\u202f000":               "column 13 has U+202F (narrow no-break space)",
		"events = tr\u200bue":                 "column 12 has U+200B (zero width space)",
		"policy = “classic”":                  "column 10 has U+201C (left double quotation mark)",
		"policy = ‘classic’":                  "column 10 has U+2018 (left single quotation mark)",
		"policy = \"classic”\r":               "column 18 has U+201D (right double quotation mark)",
		`role = [{name = "é”, seats = "6"}]`:  "column 19 has U+201D (right double quotation mark)",
		"skill.default = –5":                  "column 17 has U+2013 (en dash)",
		"teams ＝ 2":                           "column 7 has U+FF1D (fullwidth equals sign)",
		"te\u0430ms = 2":                      "column 3 has U+0430 (cyrillic small letter a)",
		"teams =\xa02":                        "column 8 has a byte that is not UTF-8",
		"ranks.tier = [{name = 'É'},\u00a0 ]": "column 28 has U+00A0 (no-break space)",
	} {
		if _, err := load(t, least+line+"\n"); err == nil || err.Error() != "caucus.toml:6: "+want+advice {
			t.Errorf("%q gives %v; want %s", line, err, want)
		}
	}
}

func TestEveryLineWithALookAlikeIsListed(t *testing.T) {
	_, err := load(t, least+"teams\u00a0= 2\n# “fine”\nshard = “a”\n")
	if got := strings.Split(err.Error(), "\n"); len(got) != 2 || !strings.Contains(got[0], ":6: column 6") || !strings.Contains(got[1], ":8: column 9") {
		t.Errorf("got:\n%v", err)
	}
}

func TestALookAlikeInQuotesIsNamedIfItsTextIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"timeout = \"5\u00a0m\"": `not "5\u00a0m"; it has U+00A0 (no-break space)`,
		`mode = "drop·in"`:       `not "drop·in"; it has U+00B7 (middle dot)`,
		"\"teams\u200b\" = 2":    "unknown key; it has U+200B (zero width space)",
	} {
		if _, err := load(t, least+line); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q gives %v; want %s", line, err, want)
		}
	}
}

func TestCommentsAndTextsMayHoldAnyCharacter(t *testing.T) {
	const config = least + "ratings = true # it’s\u00a0“on”\nranks.tier = [{name = \"Élite\u00a0“I”, or so\"}]\n"
	if _, err := load(t, config); err != nil {
		t.Error(err)
	}
	for _, mistake := range []string{"teams = = 2 # “two”", `shard = "é`, "shard = \"\"\"\né\"\"\" 2"} {
		if _, err := load(t, config+mistake+"\n"); err == nil || strings.Contains(err.Error(), "column") {
			t.Errorf("%q gives %v", mistake, err)
		}
	}
}

func TestOnlyBareTextIsSaidToNeedQuotes(t *testing.T) {
	for line, needs := range map[string]bool{
		"shard = fast":           true,
		"attributes = [\n map ]": true,
		"teams = \n":             false,
		"teams = 02":             false,
		"skill = {a = 1, a = 2}": false,
	} {
		if _, err := load(t, least+line); err == nil || strings.Contains(err.Error(), "text needs quotes") != needs {
			t.Errorf("%q gives %v", line, err)
		}
	}
}
