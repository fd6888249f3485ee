package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/caucus/caucus/bench"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Parse(source))

type page struct {
	Queue    string
	Hours    []int
	Tables   []Table
	Notes    []string
	TradeOff *chart
	ByHour   []chart
	ByRegion []bars
	Standing []grid
}

// bars are a region's costs.
type bars struct {
	Region string
	Bars   []bar
}

type bar struct {
	Name, Style   string
	Cost, Percent float64
}

// A grid has a row for each datacenter, and a cell for each hour.
type grid struct {
	Title string
	Rows  []gridRow
}

type gridRow struct {
	Name  string
	Cells []cell
}

type cell struct {
	Hour, Players    int
	Standing, Radius float64 // in percent; the dot's area follows the players
}

// A series is a result as the plots name and draw it.
type series struct {
	bench.Result
	name, style string
}

// Write writes the findings as one HTML page, which has no script and fetches nothing.
func Write(w io.Writer, f *bench.Findings) error {
	var all []series
	for _, r := range f.Base.Results() {
		all = append(all, series{r, r.Policy, r.Policy})
	}
	if f.WhatIf != nil {
		all = append(all, series{f.WhatIf.Runoff, "runoff, what if", "whatif"})
	}
	p := page{
		Queue: f.Queue, Hours: f.Hours, Tables: Tables(f), Notes: Notes(f), TradeOff: tradeOff(f),
		ByHour: []chart{
			byHour(f.Hours, all, "Cost", "cost", func(f bench.Figures) float64 { return f.Cost }),
			byHour(f.Hours, all, "Wait", "mean wait, s", func(f bench.Figures) float64 { return f.Wait }),
			byHour(f.Hours, all, "Extra ping", "mean extra ping, ms", func(f bench.Figures) float64 { return f.ExtraPing }),
			byHour(f.Hours, all[3:], "Players", "players an hour", func(f bench.Figures) float64 { return float64(f.Players) }),
		},
		ByRegion: byRegion(f.Regions, all),
		Standing: standing(f),
	}
	return layout.Execute(w, p)
}

func tradeOff(f *bench.Findings) *chart {
	if len(f.TradeOffs) == 0 {
		return nil
	}
	at := func(figures bench.Figures, label, what string) point {
		tip := fmt.Sprintf("%s: %.1f s, %.1f ms, %.2f%% unmatched", what, figures.Wait, figures.ExtraPing, figures.Unmatched)
		return point{figures.Wait, figures.ExtraPing, label, tip}
	}
	window, runoff := line{Name: "window", Style: "window"}, line{Name: "runoff", Style: "runoff"}
	for _, o := range f.TradeOffs {
		setting := fmt.Sprint(o.MsPerSecond)
		window.Points = append(window.Points, at(o.Window, setting, describe(o.Tuned)))
		runoff.Points = append(runoff.Points, at(o.Runoff, setting, "ms_per_second = "+setting))
	}
	alone := func(r bench.Result) line { return line{r.Policy, r.Policy, []point{at(r.Figures, "", r.Policy)}} }
	return new(chart{
		Title: "Wait against extra ping", X: axis{Title: "mean wait, s"}, Y: axis{Title: "mean extra ping, ms"},
		Lines: []line{alone(f.Base.Nearest), window, alone(f.Base.Classic), runoff},
	}.fit())
}

func byHour(hours []int, all []series, title, unit string, of func(bench.Figures) float64) chart {
	c := chart{Title: title, X: hourAxis(hours), Y: axis{Title: unit}}
	for _, s := range all {
		l := line{Name: s.name, Style: s.style}
		for i, figures := range s.Hours {
			if figures.Players > 0 {
				l.Points = append(l.Points, point{X: float64(i), Y: of(figures), Tip: fmt.Sprintf("%s, %02d:00: %.1f", s.name, hours[i], of(figures))})
			}
		}
		c.Lines = append(c.Lines, l)
	}
	return c.fit()
}

func byRegion(regions []string, all []series) (groups []bars) {
	dearest := 1.0
	for _, s := range all {
		for _, figures := range s.Regions {
			dearest = max(dearest, figures.Cost)
		}
	}
	for i, region := range regions {
		group := bars{Region: region}
		for _, s := range all {
			if figures := s.Regions[i]; figures.Players > 0 {
				group.Bars = append(group.Bars, bar{s.name, s.style, figures.Cost, percent(figures.Cost / dearest)})
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func standing(f *bench.Findings) []grid {
	grids, cases := []grid{{Title: "The base case"}}, []*bench.Case{&f.Base}
	if f.WhatIf != nil {
		grids, cases = append(grids, grid{Title: "What if " + question(f)}), append(cases, f.WhatIf)
	}
	busiest := 1
	for _, c := range cases {
		for _, use := range c.Datacenters {
			busiest = max(busiest, slices.Max(use.Players))
		}
	}
	for i, c := range cases {
		for _, use := range c.Datacenters {
			row := gridRow{Name: label(use)}
			for hour, players := range use.Players {
				row.Cells = append(row.Cells, cell{f.Hours[hour], players, percent(use.Standing[hour]), percent(math.Sqrt(float64(players) / float64(busiest)))})
			}
			grids[i].Rows = append(grids[i].Rows, row)
		}
	}
	return grids
}

func percent(part float64) float64 { return math.Round(part*1000) / 10 }
