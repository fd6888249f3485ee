package runoff

import "github.com/caucus/caucus/runoff/count"

// The registry still knows these by their old names.
type (
	Count    = count.Record
	Round    = count.Round
	Transfer = count.Transfer
)
