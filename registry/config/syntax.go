package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/unicode/runenames"
)

var (
	beforeValue = regexp.MustCompile(`[=,\[]\s*$`)
	bareText    = regexp.MustCompile(`^[^-+\d\s"'#,\[\]{}]`)

	// lookAlikes captures the first character of a line that is not ASCII, except where TOML allows it.
	lookAlikes = regexp.MustCompile(`(?m)["'][^"'‘“\n]*([‘’“”])[ \t\r]*(?:[,\]}#].*|$)` + // a text that ends in a curly quote
		`|#.*|"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:\\.|[^"\n])*"?|'[^'\n]*'?` + // comments and other texts
		`|([^[:ascii:]]).*`)
)

// isTOML reports whether the text is TOML at all, and if not says why.
func (d *document) isTOML() bool {
	err := toml.Unmarshal(d.text, new(map[string]any))
	if err == nil {
		return true
	}
	// The library sees only the first byte of a look-alike, and blames something else.
	for _, match := range lookAlikes.FindAllSubmatchIndex(d.text, -1) {
		if at := max(match[2], match[4]); at >= 0 {
			line := d.lineAt(at)
			column := utf8.RuneCount(d.text[d.starts[line-1]:at]) + 1
			d.add(line, "", fmt.Sprintf("column %d has %s; outside straight quotes, type only plain ASCII", column, firstRune(string(d.text[at:match[1]]))))
		}
	}
	fault := Fault{File: d.file, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := e.Position()
		fault.Line, fault.Key = line, strings.Join(e.Key(), ".")
		if at := d.starts[line-1] + column - 1; fault.Key == "" && beforeValue.Match(d.text[:at]) && bareText.Match(d.text[at:]) {
			fault.Message += "; text needs quotes"
		}
	}
	if !slices.ContainsFunc(d.faults, func(f Fault) bool { return f.Line == fault.Line }) {
		d.faults = append(d.faults, fault)
	}
	return false
}

// lookAlikeIn adds to a message about a text that may look right.
func lookAlikeIn(text string) string {
	if at := strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }); at >= 0 {
		return "; it has " + firstRune(text[at:])
	}
	return ""
}

func firstRune(text string) string {
	if r, size := utf8.DecodeRuneInString(text); size > 1 {
		return fmt.Sprintf("%U (%s)", r, strings.ToLower(runenames.Name(r)))
	}
	return "a byte that is not UTF-8"
}
