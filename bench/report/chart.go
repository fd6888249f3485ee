package report

import (
	"fmt"
	"math"
	"strconv"
)

// The plotted part of a chart, in the units of its SVG.
const chartWidth, chartHeight = 440, 220

// A chart is lines on two axes that begin at zero.
type chart struct {
	Title  string
	X, Y   axis
	Lines  []line
	Values Table // the same, for a reader who cannot point at the chart
}

type axis struct {
	Title string
	Ticks []tick
	most  float64
}

type tick struct {
	At    float64
	Label string
}

// A line's Style is a class of the page's.
type line struct {
	Name, Style string
	Points      []point
}

// A point is in the data's units until its chart is fitted.
type point struct {
	X, Y       float64
	Label, Tip string
	AfterGap   bool // no line joins it to the point before
}

// Runs returns the line's unbroken parts.
func (l line) Runs() (runs [][]point) {
	for i, p := range l.Points {
		if i == 0 || p.AfterGap {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], p)
	}
	return runs
}

// fit moves the points into the chart's frame. An axis without ticks gets round ones.
func (c chart) fit() chart {
	var right, top float64
	for _, l := range c.Lines {
		for _, p := range l.Points {
			right, top = max(right, p.X), max(top, p.Y)
		}
	}
	c.Y.reach(top)
	if c.X.Ticks == nil {
		c.X.reach(right)
	}
	x := func(x float64) float64 { return math.Round(x/c.X.most*chartWidth*10) / 10 }
	y := func(y float64) float64 { return math.Round((1-y/c.Y.most)*chartHeight*10) / 10 }
	for _, l := range c.Lines {
		for i, p := range l.Points {
			l.Points[i].X, l.Points[i].Y = x(p.X), y(p.Y)
		}
	}
	for i, t := range c.X.Ticks {
		c.X.Ticks[i].At = x(t.At)
	}
	for i, t := range c.Y.Ticks {
		c.Y.Ticks[i].At = y(t.At)
	}
	return c
}

// reach extends the axis to a value, in at most six steps of 1, 2 or 5 times a power of ten.
func (a *axis) reach(value float64) {
	const steps = 6
	value = max(value, 0.01)
	power := math.Pow(10, math.Floor(math.Log10(value/steps)))
	step := power
	for _, times := range []float64{2, 5, 10} {
		if step*steps < value {
			step = times * power
		}
	}
	for i := 0.0; a.most < value; i++ {
		a.most = i * step
		a.Ticks = append(a.Ticks, tick{a.most, strconv.FormatFloat(a.most, 'f', -1, 32)})
	}
}

// hourAxis runs over the places in a list of hours.
func hourAxis(hours []int) axis {
	a := axis{Title: "hour, UTC", most: float64(max(len(hours)-1, 1))}
	for i := 0; i < len(hours); i += (len(hours) + 7) / 8 {
		a.Ticks = append(a.Ticks, tick{float64(i), fmt.Sprintf("%02d", hours[i])})
	}
	return a
}
