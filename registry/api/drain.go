package api

// A Drain stops new matches in a datacenter, or new tickets for a queue or a
// version. Exactly one of the three is set.
type Drain struct {
	Datacenter string `json:"datacenter,omitempty"`
	Queue      string `json:"queue,omitempty"`
	Version    string `json:"version,omitempty"`
}

// A DrainRequest is sent to [DrainSubject]. Its reply is [Drains].
type DrainRequest struct {
	Drain
	Undo bool `json:"undo,omitempty"`
}

// Drains lists everything that is drained.
type Drains struct {
	Drains []Drain `json:"drains"`
}
