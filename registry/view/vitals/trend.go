package vitals

import (
	"slices"
	"time"
)

var scales = [...]struct {
	name       string
	span, step time.Duration
}{
	{"5m", 5 * time.Minute, 4 * time.Second},
	{"1h", time.Hour, 30 * time.Second},
	{"24h", 24 * time.Hour, 10 * time.Minute},
}

// A Trend is the flow through all queues, step by step. Times are in seconds.
type Trend struct {
	Name   string  `json:"name"`
	Span   float64 `json:"span"`
	Step   float64 `json:"step"`
	Points []Point `json:"points"` // oldest first; a step without a reading has none
}

// A Point is one step of a trend.
type Point struct {
	At int64 `json:"at"` // when it began, in Unix seconds
	Flow
}

type trends [len(scales)][]Point

func (t *trends) add(flow Flow, now time.Time) {
	for i, scale := range scales {
		points, at := t[i], now.Truncate(scale.step).Unix()
		if len(points) == 0 || points[len(points)-1].At < at {
			points = append(points, Point{At: at})
		}
		last := &points[len(points)-1]
		last.Flow = last.plus(flow, 1)
		last.Seconds += flow.Seconds
		t[i] = slices.DeleteFunc(points, func(p Point) bool { return p.At <= now.Add(-scale.span).Unix() })
	}
}

// Trends returns the last five minutes, hour and day.
func (m *Monitor) Trends() []Trend {
	all := make([]Trend, len(scales))
	for i, scale := range scales {
		all[i] = Trend{scale.name, scale.span.Seconds(), scale.step.Seconds(), append([]Point{}, m.trends[i]...)}
	}
	return all
}
