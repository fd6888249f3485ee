package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caucus/caucus/bench"
)

const hostile = `<script src="//x">"'`

func findings() *bench.Findings {
	newCase := func(rate, cost float64, open bool) bench.Case {
		figures := bench.Figures{Players: 10, Cost: cost, Wait: 4}
		r := bench.Result{Policy: "runoff", Figures: figures, Hours: []bench.Figures{figures, {}}, Regions: []bench.Figures{figures, {}}}
		use := bench.Use{Name: hostile, Open: open, Players: []int{10, 0}, Standing: []float64{0.5, 0}}
		return bench.Case{Rate: rate, Nearest: r, Window: r, Classic: r, Runoff: r, Datacenters: []bench.Use{use}}
	}
	return &bench.Findings{
		Queue: "q", Hours: []int{23, 0}, Regions: []string{hostile, "Empty"}, TradeOffs: []bench.TradeOff{{MsPerSecond: 1}},
		Base: newCase(2, 30, true), WhatIf: new(newCase(0.2, 42.5, false)),
	}
}

func TestWhatIfShowsOnlyWhatChanged(t *testing.T) {
	table := Tables(findings())[1]
	if want := "What if " + hostile + " closes, and there are 0.1 times the players?"; table.Title != want {
		t.Errorf("got %q", table.Title)
	}
	if row := table.Rows[3]; !slices.Equal(row[:3], []string{"runoff", "42.5 (+12.5)", "4.0"}) {
		t.Errorf("got %q", row)
	}
}

func TestPageStandsAloneAndKeepsTextAsText(t *testing.T) {
	var page strings.Builder
	if err := Write(&page, findings()); err != nil {
		t.Fatal(err)
	}
	// ZgotmplZ is what a template prints for a value that it distrusts.
	if found := regexp.MustCompile(`<script|<link|<img|url\(|NaN|Inf|ZgotmplZ`).FindString(page.String()); found != "" {
		t.Errorf("the page has %q", found)
	}
	if text := page.String(); strings.Count(text, "<svg") != 5 || !strings.Contains(text, "&lt;script") || !strings.Contains(text, "--standing: 50%") {
		t.Errorf("a plot or a name is missing:\n%s", text)
	}
}

func TestChartsHaveRoundTicks(t *testing.T) {
	c := chart{Lines: []line{{Points: []point{{X: 0.27, Y: 150}}}}}.fit()
	labels := func(a axis) (all string) {
		for _, t := range a.Ticks {
			all += t.Label + " "
		}
		return all
	}
	if x, y := labels(c.X), labels(c.Y); x != "0 0.05 0.1 0.15 0.2 0.25 0.3 " || y != "0 50 100 150 " {
		t.Errorf("got %q and %q", x, y)
	}
	if p := c.Lines[0].Points[0]; p.X != 0.9*chartWidth || p.Y != 0 {
		t.Errorf("got %+v", p)
	}
}
