package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/pass"
)

// A poster is one HTTP connection at a time. It writes its requests itself, since the
// cost of net/http's client would hide that of the server.
type poster struct {
	conn         net.Conn
	hangUp       func()
	replies      *bufio.Reader
	buffer, body []byte
}

// dialsAtOnce keeps each handshake well within a gateway's patience.
const dialsAtOnce = 64

// dial replaces the poster's connection with one that lasts until ctx ends. Without secure it has no TLS.
func (p *poster) dial(ctx context.Context, address string, secure *tls.Config) error {
	if p.hangUp != nil {
		p.hangUp()
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	_ = conn.(*net.TCPConn).SetLinger(0) // or else closed ones may use up the ports
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	p.conn, p.hangUp = conn, func() { stop(); conn.Close() }
	if secure != nil {
		secured := tls.Client(conn, secure)
		p.conn, err = secured, secured.Handshake()
	}
	p.replies.Reset(p.conn)
	return err
}

// dialPosters makes a request on each connection, since a gateway soon closes one that has made none. They last until ctx ends.
func dialPosters(ctx context.Context, address string, secure *tls.Config, n int) ([]*poster, error) {
	posters := make([]*poster, n)
	var dialing errgroup.Group
	dialing.SetLimit(dialsAtOnce)
	for i := range posters {
		p := &poster{replies: bufio.NewReaderSize(nil, 1024)}
		posters[i] = p
		dialing.Go(func() error {
			err := p.dial(ctx, address, secure)
			if err == nil {
				err = p.post("/healthz", "", nil)
			}
			if err == nil {
				_, err = p.reply()
			}
			return err
		})
	}
	return posters, dialing.Wait()
}

func (p *poster) post(path, token string, body []byte) error {
	p.buffer = fmt.Appendf(p.buffer[:0], "POST %s HTTP/1.1\r\nHost: caucus\r\nContent-Type: application/json\r\nContent-Length: %d\r\n", path, len(body))
	if token != "" {
		p.buffer = fmt.Appendf(p.buffer, "Authorization: Bearer %s\r\n", token)
	}
	p.buffer = append(append(p.buffer, "\r\n"...), body...)
	_, err := p.conn.Write(p.buffer)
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

// startPosting has each poster send a new ticket whenever its last is answered.
func (d *driver) startPosting(ctx context.Context) {
	dialing := make(chan struct{}, dialsAtOnce)
	redial := func(p *poster) error {
		if !d.Fresh {
			return nil
		}
		dialing <- struct{}{}
		defer func() { <-dialing }()
		if !d.sending.Load() {
			return nil
		}
		return p.dial(ctx, d.API, d.TLS)
	}
	for _, p := range d.posters {
		go func() { // until its connection is closed
			for {
				if err := redial(p); !d.sending.Load() || !d.postTicket(p, err) {
					return
				}
			}
		}()
	}
}

// postTicket tells the audit if the ticket is lost, or its connection has already failed.
func (d *driver) postTicket(p *poster, err error) bool {
	var token string
	var reply []byte
	ticket := d.audit.issue()
	if err == nil && d.PassKey != nil {
		token, err = pass.Pass{Player: playerID(d.Run, ticket)}.Sign(d.PassKey, pass.MaxLife)
	}
	if err == nil {
		p.body = d.templates[ticket%len(d.templates)].fill(p.body[:0], ticket)
		err = p.post("/v1/register/"+d.Queue, token, p.body)
	}
	if err == nil {
		reply, err = p.reply()
	}
	if err != nil {
		d.audit.lost(ticket, err)
		return false
	}
	d.count(ticket, reply)
	return true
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
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	posters, err := dialPosters(ctx, r.api, nil, polls)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	for n, p := range posters {
		// Their skills are too far apart for any to meet.
		body := fmt.Appendf(nil, `{"player":"p%d","ticket":"t%[1]d","version":"1","skill":%[1]de3,"pings":{%q:20},"wait":%v}`, n, s.world.Datacenters[0], api.MaxWait.Seconds())
		if err := p.post("/v1/register/ranked", "", body); err != nil {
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
