package bench

// A Summary is how a replay went for its players.
type Summary struct {
	Matches   int `json:"matches"`
	Matched   int `json:"matched"` // these three count players
	Cancelled int `json:"cancelled"`
	Expired   int `json:"expired"`
	Refused   int `json:"refused"` // lines

	// Ignored names the fields of the traces that had no effect, with commas between.
	Ignored string `json:"ignored,omitempty"`

	// The means over the matched players, in seconds and milliseconds.
	Wait      float64 `json:"wait"`
	Ping      float64 `json:"ping"`
	ExtraPing float64 `json:"extra_ping"`

	// Hosting is nil unless a running server was played.
	Hosting *Hosting `json:"hosting,omitempty"`
}

func (r *replay) summary() Summary {
	t := &r.totals
	s := Summary{
		Matches: t.Matches, Matched: t.Matched, Cancelled: t.Cancelled, Expired: t.Expired, Refused: r.refused,
		Ignored: r.fields.Ignored(), Wait: t.Mean(t.Wait), Ping: t.Mean(t.Ping), ExtraPing: t.Mean(t.ExtraPing),
	}
	if usage := &r.servers.usage; usage.placed > 0 {
		s.Hosting = usage.hosting(r.now)
	}
	return s
}
