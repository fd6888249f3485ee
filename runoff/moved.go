package runoff

import (
	"github.com/caucus/caucus/runoff/count"
	"github.com/caucus/caucus/runoff/forecast"
)

// The registry still knows these by their old names.
type (
	History  = forecast.History
	Arrival  = forecast.Arrival
	Count    = count.Record
	Round    = count.Round
	Transfer = count.Transfer
)
