package wire

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/caucus/caucus/registry/api"
)

// data reads any value, and returns it as it will be sent on. That is the size that counts.
func (d *decoder) data() json.RawMessage {
	data := d.skip()
	if slices.ContainsFunc(data, func(c byte) bool { return c <= ' ' || c > '~' || c == '<' || c == '>' || c == '&' }) { // or else it is so already
		data, _ = json.Marshal(data) // what was skipped is JSON
	}
	switch {
	case !utf8.Valid(data):
		d.failf("is not valid UTF-8")
	case len(data) > api.MaxData:
		d.failf("is %d bytes as compact JSON; the limit is %d", len(data), api.MaxData)
	}
	return data
}
