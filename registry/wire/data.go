package wire

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/caucus/caucus/registry/api"
)

// data reads any value, and returns it as it will be sent on. That is the size that counts.
func (d *decoder) data() json.RawMessage {
	data, _ := json.Marshal(d.skip()) // what was skipped is JSON
	switch {
	case !utf8.Valid(data):
		d.failf("is not valid UTF-8")
	case len(data) > api.MaxData:
		d.failf("is %d bytes as compact JSON; the limit is %d", len(data), api.MaxData)
	}
	return data
}
