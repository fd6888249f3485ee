package load

import (
	"context"
	"time"
)

// overHTTPS measures the way that a game's own players come, each with a new pass, beside the same
// requests to an open node. The generator signs the passes and makes half of each handshake on the
// same cores, so it is the server's CPU that says how many cores a game needs.
func (s *Suite) overHTTPS(ctx context.Context, secured *rig) error {
	key, err := secured.keys.PassKey()
	if err != nil {
		return err
	}
	open, err := startRig(ctx, s.Caucus, s.world, 1, false)
	if err != nil {
		return err
	}
	defer open.close()
	for _, way := range []struct {
		name  string
		fresh bool
	}{{"kept alive", false}, {"a new connection each", true}} {
		l := s.load("plain")
		l.Fresh, l.API, l.CPU = way.fresh, open.api, open.cpu
		without, err := once(ctx, l, 1, open.dial)
		if err != nil {
			return err
		}
		l.API, l.CPU, l.TLS, l.PassKey = secured.api, secured.cpu, secured.tls, key
		with, err := once(ctx, l, 1, secured.dial)
		if err != nil {
			return err
		}
		s.Report(Row{What: "HTTP, " + way.name, Value: without.PerSecond, Unit: perSecond, Audited: without.Tickets, Busy: without.Busy})
		s.Report(rateRow("HTTPS with a new pass, "+way.name, with, "without", without.PerSecond))
		if with.CPU > 0 && without.CPU > 0 {
			s.Report(Row{
				What: "the same, for each core of the server", Value: float64(time.Second) / float64(with.CPU), Unit: perSecond,
				Over: "without", Ratio: float64(without.CPU) / float64(with.CPU),
			})
		}
	}
	return nil
}
