package api

// ErrUnknownServer means that no running server answers to a [Join].
const ErrUnknownServer Code = "unknown_server"

// A Join names a running server: by its id, by a player who is on it, or by its code.
// The ticket waits for a seat there, and goes nowhere else.
type Join struct {
	Server string `json:"server,omitempty"`
	Player string `json:"player,omitempty"`
	// Code is needed for a private server, however it is named. Letter case does not matter.
	Code string `json:"code,omitempty" max:"64"`
	// Create opens a new private server with that code.
	Create bool `json:"create,omitempty"`
}

// A Point is a place in an open world, in the game's own units.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}
