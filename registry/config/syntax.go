package config

import (
	"errors"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	beforeValue = regexp.MustCompile(`[=,\[]\s*$`)
	bareText    = regexp.MustCompile(`^[^-+\d\s"'#,\[\]{}]`)
)

// isTOML reports whether the text is TOML at all, and if not says why.
func (d *document) isTOML() bool {
	err := toml.Unmarshal(d.text, new(map[string]any))
	if err == nil {
		return true
	}
	fault := Fault{File: d.file, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := e.Position()
		fault.Line, fault.Key = line, strings.Join(e.Key(), ".")
		if at := d.starts[line-1] + column - 1; fault.Key == "" && beforeValue.Match(d.text[:at]) && bareText.Match(d.text[at:]) {
			fault.Message += "; text needs quotes"
		}
	}
	d.faults = append(d.faults, fault)
	return false
}
