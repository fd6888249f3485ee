package vitals

import "github.com/caucus/caucus/registry/api"

// To the registry a fleet with no server ready is full, even if it has none at
// all. An operator is shown one of these instead.
const (
	idle     api.Health = "idle"     // it has scaled to zero
	starting api.Health = "starting" // its first servers are on their way
)

// Health returns a datacenter's health as an operator is shown it.
func Health(d api.DatacenterStatus) api.Health {
	switch servers := d.Servers(); {
	case d.Health != api.Full || servers.Ready+servers.Busy > 0:
		return d.Health
	case servers.Starting+servers.Wanted > 0:
		return starting
	}
	return idle
}

// Starved reports whether a datacenter has no server ready while players would have it.
func Starved(d api.DatacenterStatus) bool { return d.Health == api.Full && d.Standing && d.Waiting > 0 }
