package api

// A Capacity is a fleet manager's report of its servers, published on
// [Capacities] every second and on change. It lists every version that the
// fleet can run, even those with no servers.
type Capacity struct {
	Datacenter string    `json:"datacenter"`
	Versions   []Servers `json:"versions" max:"256"`
}

// Servers counts the healthy game servers of one version.
type Servers struct {
	Version  string `json:"version"`
	Ready    int    `json:"ready" min:"0" max:"1e7"`
	Busy     int    `json:"busy" min:"0" max:"1e7"`
	Starting int    `json:"starting" min:"0" max:"1e7"`
}

// A Confirmation is a fleet manager's answer to an [Allocation]: a server, or
// the reason that it has none. It is a request, repeated until it gets a [Verdict].
type Confirmation struct {
	Match   string `json:"match" required:"true" max:"512"`
	Address string `json:"address,omitempty" max:"512"`
	Server  string `json:"server,omitempty" max:"512"`
	Secret  string `json:"secret,omitempty" max:"512"` // signs the players' join tokens
	Refused string `json:"refused,omitempty" max:"131072"`
}

// A Verdict answers a [Confirmation].
type Verdict struct {
	Match string `json:"match"`
	// Keep is true if the players were sent to the server. Otherwise none will
	// come, and the server should be released.
	Keep bool `json:"keep"`
}

// A Scale is the number of servers that a datacenter should have for a version,
// busy ones included. It is a total, so hearing it twice is harmless.
type Scale struct {
	Datacenter string `json:"datacenter"`
	Version    string `json:"version"`
	Desired    int    `json:"desired"`
	Reason     string `json:"reason" max:"131072"`

	// The sender, and its own share of the demand. Shards add up each other's
	// shares, so that every signal is a total.
	Shard   string  `json:"shard,omitempty"`
	Rate    float64 `json:"rate,omitempty" min:"0"`    // matches a second
	Waiting int     `json:"waiting,omitempty" min:"0"` // matches that lack only a server
}
