package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDropInCostsLessPingThanEitherBaselineForAboutTheSameServers(t *testing.T) {
	for _, rate := range []float64{0.1, 1} {
		s := smallStudy(t, "mode = 'drop-in'")
		s.Hours, s.Base.Rate = 2, rate
		c := run(t, s).Base
		for _, baseline := range []Result{c.Nearest, c.Score} {
			if c.Runoff.ExtraPing >= baseline.ExtraPing || c.Runoff.Hosting.ServerHours > 1.1*baseline.Hosting.ServerHours {
				t.Errorf("at %v a second, %+v and %+v against %s's %+v and %+v", rate, c.Runoff.Figures, c.Runoff.Hosting, baseline.Policy, baseline.Figures, baseline.Hosting)
			}
		}
	}
}

func TestAStudyPlaysBackfillAndWorlds(t *testing.T) {
	backfill := smallStudy(t, "mode = 'backfill'")
	backfill.Stays.Stay = 4 * time.Minute
	if h := run(t, backfill).Base.Runoff.Hosting; h.Joined < 10 || h.Joined > 90 || h.ServerHours == 0 {
		t.Errorf("backfill: %+v", h)
	}
	world := smallStudy(t, "mode = 'open-world'\n[queue.world]\nmax = [4000, 4000]\nzone_size = 500")
	world.Hours, world.Base.Rate = 1, 0.1
	played := func(r Result) float64 { return r.ExtraPing + r.Hosting.MovedPing }
	if c := run(t, world).Base; c.Runoff.Hosting.Moves == 0 || played(c.Runoff) >= played(c.Score) {
		t.Errorf("world: %+v at %v ms over the best, and by score %v ms", c.Runoff.Hosting, played(c.Runoff), played(c.Score))
	}
}

func TestReplayPlaysRunningServers(t *testing.T) {
	config := parse(t, "[[datacenter]]\nname = 'west'\n[[queue]]\nname = 'plaza'\nmode = 'drop-in'\nteam_size = 2\n")
	var trace strings.Builder
	for i, more := range []string{`"stay": 100`, `"stay": 5`, `"stay": 20, "join": {"player": "p0"}`, `"stay": 1, "join": {"code": "wrong"}`} {
		fmt.Fprintf(&trace, `{"at": %d, "queue": "plaza", "player": "p%d", "version": "1", "pings": {"west": 20}, %s}`+"\n", i, i, more)
	}
	play := func(options ReplayOptions) (string, Summary) {
		var out strings.Builder
		summary, err := Replay(config, options, &out, Trace{Reader: strings.NewReader(trace.String())})
		if err != nil {
			t.Fatal(err)
		}
		return out.String(), summary
	}
	out, summary := play(ReplayOptions{})
	var story []string
	for _, e := range eventsIn(t, out) {
		story = append(story, fmt.Sprint(int(e.At), " ", e.Event, slices.Concat(slices.Concat(e.Teams...), e.Players)))
	}
	want := []string{"0 match[p0]", "1 match[p1]", "3 refused[p3]", "6 left[p1]", "6 match[p2]", "26 left[p2]", "100 left[p0]", "160 stopped[]"}
	if !slices.Equal(story, want) || summary.Hosting.ServerHours != 0.044 {
		t.Fatalf("got %q and %+v", story, summary.Hosting)
	}
	if events, _ := play(ReplayOptions{Events: true}); strings.Count(events, `"type":"matched"`) != 3 {
		t.Fatalf("the events are %s", events)
	}
}

func TestAStayBelongsToOneTicket(t *testing.T) {
	config := parse(t, "[[datacenter]]\nname = 'west'\n[[queue]]\nname = 'plaza'\nmode = 'drop-in'\n")
	var trace, out strings.Builder
	for i, more := range []string{`, "stay": 1`, `, "stay": 2, "join": {"code": "wrong"}`, ``} {
		fmt.Fprintf(&trace, `{"at": %d, "queue": "plaza", "player": "ada", "version": "1", "pings": {"west": 20}%s}`+"\n", 10*i, more)
	}
	if _, err := Replay(config, ReplayOptions{}, &out, Trace{Reader: strings.NewReader(trace.String())}); err != nil {
		t.Fatal(err)
	}
	left := slices.DeleteFunc(eventsIn(t, out.String()), func(e event) bool { return e.Event != "left" })
	if len(left) != 2 || left[0].At != 1 || left[1].At < 30 {
		t.Errorf("she left at %+v", left)
	}
}
