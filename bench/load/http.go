package load

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry/api"
)

// A poster is one HTTP connection. It writes its requests itself, since the
// cost of net/http's client would hide that of the server.
type poster struct {
	net.Conn
	replies *bufio.Reader
	buffer  []byte
}

// dialPosters makes a request on each connection, since a gateway soon closes one that has made none.
func dialPosters(ctx context.Context, address string, n int) ([]*poster, error) {
	posters := make([]*poster, n)
	dialing, ctx := errgroup.WithContext(ctx)
	dialing.SetLimit(64)
	for i := range posters {
		dialing.Go(func() error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			posters[i] = &poster{Conn: conn, replies: bufio.NewReaderSize(conn, 1024)}
			if err = posters[i].post("/healthz", nil); err == nil {
				_, err = posters[i].reply()
			}
			return err
		})
	}
	if err := dialing.Wait(); err != nil {
		closePosters(posters)
		return nil, err
	}
	return posters, nil
}

func closePosters(posters []*poster) {
	for _, p := range posters {
		if p != nil {
			p.Close()
		}
	}
}

func (p *poster) post(path string, body []byte) error {
	p.buffer = fmt.Appendf(p.buffer[:0], "POST %s HTTP/1.1\r\nHost: caucus\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
	_, err := p.Write(p.buffer)
	return err
}

func (p *poster) reply() ([]byte, error) {
	response, err := http.ReadResponse(p.replies, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// keepPosting sends a new ticket whenever the last is answered.
func (d *driver) keepPosting(p *poster) {
	var body, reply []byte
	path := "/v1/register/" + d.Queue
	for d.sending.Load() {
		ticket := d.audit.issue()
		body = d.templates[ticket%len(d.templates)].fill(body[:0], ticket)
		err := p.post(path, body)
		if err == nil {
			reply, err = p.reply()
		}
		if err != nil {
			d.audit.lost(ticket, err)
			return
		}
		d.count(ticket, reply)
	}
}

func (d *driver) echoOverHTTP(ctx context.Context, reply []byte) (Result, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Result{}, err
	}
	echo := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // a failure of either is a reply that is missed
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	})}
	defer echo.Close()
	go echo.Serve(listener) //nolint:errcheck // likewise

	echoed := *d.Load
	echoed.API = listener.Addr().String()
	d.Load = &echoed
	return d.drive(ctx)
}

func (s *Suite) overHTTP(ctx context.Context, r *rig) error {
	l := s.load("plain")
	l.API = r.api
	if _, err := s.overEcho(ctx, "6v6 over HTTP", l, 1, r.dial); err != nil {
		return err
	}
	fresh, err := startRig(ctx, s.Caucus, s.world, 1, false)
	if err != nil {
		return err
	}
	defer fresh.close()
	polls := 3 * s.Crowded
	grown, err := s.holdPolls(ctx, fresh, polls)
	if err == nil {
		s.Report(Row{What: fmt.Sprintf("each of %d held polls, with its ticket", polls), Value: grown / float64(polls) / 1024, Unit: "KiB"})
	}
	return err
}

// holdPolls returns how much the rig's resident memory grows while it holds so many long polls.
func (s *Suite) holdPolls(ctx context.Context, r *rig, polls int) (bytes float64, _ error) {
	const resident = "process_resident_memory_bytes"
	session, err := openSession(Load{}, 0, r.dial)
	if err != nil {
		return 0, err
	}
	defer session.close()
	before, err := r.metrics(ctx)
	if err != nil {
		return 0, err
	}
	posters, err := dialPosters(ctx, r.api, polls)
	if err != nil {
		return 0, err
	}
	defer closePosters(posters)
	began := time.Now()
	for n, p := range posters {
		// Their skills are too far apart for any to meet.
		body := fmt.Appendf(nil, `{"player":"p%d","ticket":"t%[1]d","version":"1","skill":%[1]de3,"pings":{%q:20},"wait":%v}`, n, s.world.Datacenters[0], api.MaxWait.Seconds())
		if err := p.post("/v1/register/ranked", body); err != nil {
			return 0, err
		}
	}
	await(ctx, func() bool { return waitingTickets(ctx, session) == polls || time.Since(began) >= api.MaxWait })
	after, err := r.metrics(ctx)
	if err != nil {
		return 0, err
	}
	if waiting, took := waitingTickets(ctx, session), time.Since(began); waiting != polls || took >= api.MaxWait {
		return 0, fmt.Errorf("the polls were not all held at once: %d of %d wait after %v", waiting, polls, took.Round(time.Second))
	}
	return after.gauge(resident) - before.gauge(resident), nil
}

func waitingTickets(ctx context.Context, s *session) (tickets int) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status, _ := s.fleet.Status(ctx) // none are known of, if it fails
	for _, q := range status.Queues {
		tickets += q.Waiting
	}
	return tickets
}
