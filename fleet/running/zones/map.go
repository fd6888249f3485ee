package zones

import (
	"errors"
	"math"
)

// The reasons for which a position is refused.
var (
	ErrNotANumber = errors.New("the position is not a number")
	ErrOffMap     = errors.New("the position is off the map")
	ErrNotHere    = errors.New("the player is not on this server")
)

// MaxZones bounds the zones along each side of a map.
const MaxZones = 1 << 30

// A Point is a position, in the game's own units.
type Point struct{ X, Y float64 }

// A Zone is one square of the map, counted from its least corner.
type Zone struct{ Column, Row int32 }

// A Map is a rectangle, edges included, cut into square zones.
type Map struct {
	Min, Max Point
	ZoneSize float64
	// Margin keeps a walk along a border from being a string of crossings. A
	// player who comes from deeper inside a zone than this leaves it at the
	// border. Any other stays in it until they are this far outside.
	Margin float64
}

func (m *Map) check(p Point) error {
	switch {
	case math.IsNaN(p.X) || math.IsNaN(p.Y):
		return ErrNotANumber
	case p.X < m.Min.X || p.X > m.Max.X || p.Y < m.Min.Y || p.Y > m.Max.Y:
		return ErrOffMap
	}
	return nil
}

// Contains reports whether a point is on the map.
func (m *Map) Contains(p Point) bool { return m.check(p) == nil }

// ZoneOf returns the zone that a point on the map is in.
func (m *Map) ZoneOf(p Point) Zone {
	index := func(x, lo, hi float64) int32 {
		last := math.Ceil((hi-lo)/m.ZoneSize) - 1 // the far edge begins no zone of its own
		return int32(min((x-lo)/m.ZoneSize, last))
	}
	return Zone{index(p.X, m.Min.X, m.Max.X), index(p.Y, m.Min.Y, m.Max.Y)}
}

// depth is the distance from a point to a zone's nearest border. It is negative outside.
func (m *Map) depth(z Zone, p Point) float64 {
	x, y := p.X-m.Min.X-float64(z.Column)*m.ZoneSize, p.Y-m.Min.Y-float64(z.Row)*m.ZoneSize
	return min(x, y, m.ZoneSize-x, m.ZoneSize-y)
}
