package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/term"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/vitals"
)

const (
	redrawEvery    = 200 * time.Millisecond
	readingTimeout = 2500 * time.Millisecond

	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l" // the spare screen, with no cursor and no wrapping
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// Top watches a registry.
type Top struct {
	Conn     *nats.Conn
	Registry *client.Client
	Interval time.Duration // between readings
}

// Live takes the terminal over, beginning with a status just read, until the user quits or ctx ends.
func (t Top) Live(ctx context.Context, first api.Status) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	latest, readings := t.start(ctx, first)
	return showLive(ctx, latest, readings)
}

// Plain writes so many reports, or with zero goes on until ctx ends.
func (t Top) Plain(ctx context.Context, first api.Status, w io.Writer, reports uint) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_, readings := t.start(ctx, first)
	return showPlain(ctx, w, reports, readings)
}

// Interactive reports whether there is a terminal for [Top.Live].
func Interactive() bool {
	return term.IsTerminal(int(os.Stdout.Fd())) && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("TERM") != "dumb"
}

func (t Top) start(ctx context.Context, first api.Status) (reading, <-chan reading) {
	monitor, readings := new(vitals.Monitor), make(chan reading)
	latest := reading{Report: monitor.Read(first, time.Now()), at: time.Now()}
	go t.takeReadings(ctx, monitor, latest, readings)
	return latest, readings
}

// A reading is the latest report, which is stale if the request for a newer one failed.
type reading struct {
	vitals.Report
	at           time.Time
	err          error
	failingSince time.Time // zero unless err is set
}

var errCredentialsRefused = errors.New("these credentials are no longer accepted: they were revoked, or have expired")

func (t Top) takeReadings(ctx context.Context, monitor *vitals.Monitor, latest reading, out chan<- reading) {
	for every := time.Tick(t.Interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-every:
		}
		asking, cancel := context.WithTimeout(ctx, readingTimeout)
		status, err := t.Registry.Status(asking)
		cancel()
		if now := time.Now(); err != nil {
			latest.err, latest.failingSince = whyNoReading(t.Conn, err), cmp.Or(latest.failingSince, now)
		} else {
			latest = reading{Report: monitor.Read(status, now), at: now}
		}
		select {
		case <-ctx.Done():
		case out <- latest:
		}
	}
}

func whyNoReading(conn *nats.Conn, err error) error {
	switch last := conn.LastError(); {
	case conn.IsConnected():
		return err
	case errors.Is(last, nats.ErrAuthorization), errors.Is(last, nats.ErrAuthExpired), errors.Is(last, nats.ErrAuthRevoked):
		return errCredentialsRefused
	}
	return errors.New("the connection to NATS is down")
}

// showPlain fails if the last of its readings did.
func showPlain(ctx context.Context, w io.Writer, reports uint, readings <-chan reading) error {
	var r reading
	for n := uint(0); n < reports || reports == 0; n++ {
		select {
		case <-ctx.Done():
			return nil
		case r = <-readings:
		}
		if _, err := io.WriteString(w, plainReport(r, time.Now())); err != nil {
			return err
		}
	}
	return r.err
}

func showLive(ctx context.Context, latest reading, readings <-chan reading) (err error) {
	restore, err := obeyEscapes()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, restore()) }()
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	fmt.Print(enterScreen)
	defer func() {
		fmt.Print(leaveScreen)
		err = errors.Join(err, term.Restore(int(os.Stdin.Fd()), cooked))
	}()

	keys := make(chan string)
	go readKeys(os.Stdin, keys) // it ends with the process: a read of the terminal cannot be cancelled
	s, shown := screen{color: os.Getenv("NO_COLOR") == ""}, ""
	for redraw := time.Tick(redrawEvery); ; {
		if s.width, s.height, err = term.GetSize(int(os.Stdout.Fd())); err != nil {
			return err
		}
		if frame := "\x1b[H\x1b[K" + strings.Join(s.draw(latest, time.Now()), "\r\n\x1b[K"); frame != shown {
			shown = frame
			fmt.Print(frame)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-redraw:
		case latest = <-readings:
		case key, open := <-keys:
			if !open || !s.press(key) {
				return nil
			}
		}
	}
}

func readKeys(terminal io.Reader, keys chan<- string) {
	defer close(keys)
	for typed := make([]byte, 256); ; {
		n, err := terminal.Read(typed)
		if err != nil {
			return
		}
		for _, key := range keyPattern.FindAllString(string(typed[:n]), -1) {
			keys <- key
		}
	}
}
