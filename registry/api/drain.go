package api

// A Drain stops new matches in a datacenter or on a host, or new tickets for a
// queue or a version. Exactly one of the four is set.
type Drain struct {
	Datacenter string `json:"datacenter,omitempty"`
	Queue      string `json:"queue,omitempty"`
	Version    string `json:"version,omitempty"`
	Host       string `json:"host,omitempty" max:"129"` // DATACENTER/HOST
}

// DrainHost returns the drain of one of a datacenter's hosts.
func DrainHost(datacenter, host string) Drain { return Drain{Host: datacenter + "/" + host} }

// A DrainRequest is sent to [DrainSubject]. Its reply is [Drains].
type DrainRequest struct {
	Drain
	Undo bool `json:"undo,omitempty"`
}

// Drains lists everything that is drained.
type Drains struct {
	Drains []Drain `json:"drains"`
}
