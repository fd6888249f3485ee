package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/client"
)

const (
	lookEvery = 100 * time.Millisecond
	// usualMargin is how far over its greatest depth before a stall a queue counts as back to usual.
	usualMargin = 1.25
	// patience is for how many stalls' lengths it may settle beforehand, and recover afterwards.
	patience = 3
)

func (s *Suite) stall(ctx context.Context, r *rig) error {
	if err := s.recovery(ctx, r, "game", s.gameLoad()); err != nil {
		return err
	}
	return s.recovery(ctx, r, "ranked", s.rankedLoad())
}

// recovery holds a load at half its peak, stops the registry for the suite's duration,
// and reports how long the queue then takes to be back to its usual depth.
func (s *Suite) recovery(ctx context.Context, r *rig, name string, l Load) error {
	peak, err := once(ctx, l, s.Connections, r.dial)
	if err != nil {
		return err
	}
	st := stall{rig: r, length: s.Duration, players: meanPlayers(l.templates(maxKinds, "", 0))}
	l.Rate, l.Version = max(1, peak.PerSecond/2/st.players), "2" // a pool of its own, with no history of the peak
	l.insister = new(insister)
	defer l.insister.stop()
	session, err := openSession(l, s.Connections, r.dial)
	if err != nil {
		return err
	}
	defer session.close()
	session.during, st.client = st.run, session.fleet
	result, err := session.Registry(ctx, session.fleet)
	if err != nil {
		return err
	}
	s.Report(Row{What: name + ", offered at half the peak", Value: l.Rate * st.players, Unit: perSecond})
	s.Report(Row{What: "usually waiting", Value: st.usual, Unit: "players"})
	what := fmt.Sprintf("back to that after a stall of %v", st.length)
	if !st.recovered {
		what = "NOT " + what
	}
	s.Report(Row{
		What: what, Value: ms(st.took), Unit: milliseconds,
		Over: "the stall", Ratio: float64(st.took) / float64(st.length), Audited: result.Tickets,
	})
	return nil
}

func meanPlayers(templates []template) (mean float64) {
	for _, t := range templates {
		mean += float64(t.players) / float64(len(templates))
	}
	return mean
}

// A stall stops a lone node under load, and watches its queues before and after.
type stall struct {
	rig     *rig
	client  *client.Client
	length  time.Duration
	players float64 // on the mean ticket

	usual     float64 // players waiting
	recovered bool
	took      time.Duration // until it had, or until the watch gave up
}

func (s *stall) run(ctx context.Context, d *driver) error {
	// A new pool's depth rises for a while, as those who are hard to match gather.
	for stretch, before := 0, -1.0; stretch < 2*patience && s.usual > 1.05*before; stretch++ {
		before = s.usual
		for began := time.Now(); ctx.Err() == nil && time.Since(began) < s.length/2; retry.Sleep(ctx, lookEvery) {
			if depth, err := s.depth(ctx, d); err == nil {
				s.usual = max(s.usual, depth)
			}
		}
	}
	if err := pause(ctx, s.rig.nodes[0].Process, s.length); err != nil {
		return err
	}
	for resumed := time.Now(); ctx.Err() == nil && !s.recovered && s.took < patience*s.length; retry.Sleep(ctx, lookEvery) {
		depth, err := s.depth(ctx, d) // the registry may be too busy to say
		s.took, s.recovered = time.Since(resumed), err == nil && depth <= usualMargin*s.usual
	}
	return ctx.Err()
}

// depth returns the players who wait in the queues, or to be taken into them.
func (s *stall) depth(ctx context.Context, d *driver) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	depth := s.players * max(0, d.Rate*time.Since(d.began).Seconds()-float64(d.answered.Load()))
	status, err := s.client.Status(ctx)
	if err == nil && len(status.Queues) == 0 {
		err = errors.New("the registry has no leader")
	}
	for _, q := range status.Queues {
		depth += float64(q.Waiting)
	}
	return depth, err
}
