package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caucus/caucus/bench"
)

// Conclusions returns what the findings come to, for a reader who will read nothing else.
func Conclusions(f *bench.Findings) []string {
	runoff := f.Base.Runoff
	results := f.Base.Results()
	rival := slices.MinFunc(results[:len(results)-1], func(a, b bench.Result) int { return cmp.Compare(a.Cost, b.Cost) })
	all := []string{
		fmt.Sprintf("Under runoff, %s.", experience(runoff.Figures)),
		fmt.Sprintf("Its cost is %.1f, which is %s the %.1f of the best other policy, %s.", runoff.Cost, against(runoff.Cost, rival.Cost), rival.Cost, rival.Policy),
	}
	if hasServers(&f.Base) {
		own, theirs := runoff.Hosting.ServerHours, rival.Hosting.ServerHours
		all = append(all, fmt.Sprintf("It uses %.0f server-hours, which is %s that policy's %.0f.", own, against(own, theirs), theirs))
	}
	if i := worst(runoff.Regions, nil); len(f.Regions) > 1 {
		all = append(all, fmt.Sprintf("The worst served region is %s, where %s.", f.Regions[i], experience(runoff.Regions[i])))
	}
	if f.WhatIf == nil {
		return all
	}
	then := f.WhatIf.Runoff
	all = append(all, fmt.Sprintf("If %s, its cost is %.1f, which is %s the base case's: %s.",
		changes(f), then.Cost, against(then.Cost, runoff.Cost), experience(then.Figures)))
	if i := worst(then.Regions, runoff.Regions); len(f.Regions) > 1 && runoff.Regions[i].Players > 0 && then.Regions[i].Cost > 1.02*runoff.Regions[i].Cost {
		all = append(all, fmt.Sprintf("That hurts %s most, where %s.", f.Regions[i], experience(then.Regions[i])))
	}
	return all
}

func experience(f bench.Figures) string {
	if !anyMatched(f) {
		return "nobody gets a match"
	}
	return fmt.Sprintf("players wait %.1f s on average, play at %.0f ms, which is %.1f ms over their best, and %.1f%% get no match", f.Wait, f.Ping, f.ExtraPing, f.Unmatched)
}

// against claims no difference that another seed might well undo.
func against(cost, other float64) string {
	switch change := 100 * (cost/other - 1); {
	case cost == other || math.Abs(change) < 2:
		return "about the same as"
	case change < 0:
		return fmt.Sprintf("%.0f%% below", -change)
	case other == 0:
		return "above"
	default:
		return fmt.Sprintf("%.0f%% above", change)
	}
}

// worst returns the region whose cost is highest or, unless before is nil, has risen most.
func worst(regions, before []bench.Figures) (index int) {
	most := math.Inf(-1)
	for i, region := range regions {
		if before != nil {
			region.Cost -= before[i].Cost
		}
		if region.Players > 0 && region.Cost > most {
			index, most = i, region.Cost
		}
	}
	return index
}

// Notes returns the sentences that say how to read the tables, and how far to trust them.
func Notes(f *bench.Findings) []string {
	pings := "Their pings are the world's own for their city, plus a made-up last mile."
	if f.PingsMadeUp {
		pings = "So are their pings, which follow from distance alone: measure real ones before you sign a contract."
	}
	notes := []string{
		fmt.Sprintf("The players are made up, with seed %d; another seed shows how much is chance. %s", f.Seed, pings),
		fmt.Sprintf("Cost is extra ping + %v × wait, and 100 more for going unmatched. Lower is better.", f.MsPerSecond),
		"Waits are in seconds, and pings in ms. Extra ping is over a player's best datacenter. A dash is a mean over nobody.",
	}
	if hasServers(&f.Base) {
		notes = append(notes, "Nearest takes the nearest server with room, and score the one that scores highest. Neither opens a server while any within max_ping has room.")
	} else {
		notes = append(notes, "The window was tuned to these very players: "+describe(f.Base.Tuned)+". So was the batch: "+describeBatch(f.Base.TunedBatch)+".")
	}
	if f.WhatIf != nil && !hasServers(&f.Base) {
		notes = append(notes, "They were tuned again for the what-if: "+describe(f.WhatIf.Tuned)+", and "+describeBatch(f.WhatIf.TunedBatch)+".")
	}
	if f.Base.Runoff.Visits != nil {
		notes = append(notes, "Repeated is how many of those that a player meets, friends aside, were in their last match too.")
	}
	if f.WhatIf != nil && !slices.Equal(openIn(&f.Base), openIn(f.WhatIf)) {
		notes = append(notes, "A player's best datacenter is the best that is open in either case.")
	}
	return append(notes, f.Notes...)
}

func describe(w bench.Window) string {
	return fmt.Sprintf("%v ms + %.2g ms a second", w.Start, w.Growth)
}

func describeBatch(b bench.Batch) string {
	return fmt.Sprintf("%s, every %.2g s", describe(bench.Window{Start: b.Start, Growth: b.Growth}), b.Every)
}

// changes says how the what-if differs from the base case.
func changes(f *bench.Findings) string {
	var all []string
	for id, use := range f.WhatIf.Datacenters {
		if was := f.Base.Datacenters[id].Open; was && !use.Open {
			all = append(all, use.Name+" closes")
		} else if !was && use.Open {
			all = append(all, use.Name+" opens")
		}
	}
	if times := f.WhatIf.Rate / f.Base.Rate; times != 1 || all == nil {
		all = append(all, fmt.Sprintf("there are %.4g times the players", times))
	}
	return strings.Join(all, ", and ")
}
