package main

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
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/vitals"
)

const (
	leastInterval = 100 * time.Millisecond
	// Windows has no signal for a resized terminal, so its size is looked up this often.
	redrawEvery = 200 * time.Millisecond

	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l" // the spare screen, with no cursor and no wrapping
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

func topCommand() *cli.Command {
	return &cli.Command{
		Name:  "top",
		Usage: "Watch the queues, datacenters, fleets and shards, with what is wrong first",
		Description: `Rates and means cover the last minute, or the time since it started. Tab shows one
table at a time, the arrow keys scroll it, and q quits. It outlasts a failover.

When its output is not a terminal, it prints one plain report after one interval.

Examples:
  caucus top
  caucus top --interval 1m --count 0 >> night.log`,
		Flags: append(connectFlags(),
			&cli.DurationFlag{Name: "interval", Value: time.Second, Usage: "the `TIME` between readings"},
			&cli.UintFlag{Name: "count", Value: 1, Usage: "print `N` plain reports; 0 goes on until Ctrl-C", DefaultText: "1, unless on a terminal"},
		),
		Before: func(c *cli.Context) error {
			if c.Duration("interval") < leastInterval {
				return usageError(c, "--interval must be at least %v", leastInterval)
			}
			return nil
		},
		Action: withConnection(top),
	}
}

// A reading is the latest report, which is stale if the request for a newer one failed.
type reading struct {
	vitals.Report
	at           time.Time
	err          error
	failingSince time.Time // zero unless err is set
}

var errCredentialsRefused = errors.New("these credentials are no longer accepted: they were revoked, or have expired")

func top(c *cli.Context, conn *nats.Conn, registry *client.Client) error {
	first, err := once(c, registry.Status)
	if err != nil {
		return err
	}
	var monitor vitals.Monitor
	latest := reading{Report: monitor.Read(first, time.Now()), at: time.Now()}

	ctx, stop := context.WithCancel(c.Context)
	defer stop()
	readings := make(chan reading)
	go takeReadings(ctx, conn, registry, c.Duration("interval"), &monitor, latest, readings)

	onTerminal := term.IsTerminal(int(os.Stdout.Fd())) && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("TERM") != "dumb"
	if onTerminal && !c.IsSet("count") {
		return showLive(ctx, latest, readings)
	}
	return showPlain(ctx, c.App.Writer, c.Uint("count"), readings)
}

func takeReadings(ctx context.Context, conn *nats.Conn, registry *client.Client, interval time.Duration, monitor *vitals.Monitor, latest reading, out chan<- reading) {
	for every := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-every:
		}
		asking, cancel := context.WithTimeout(ctx, requestTimeout/2)
		status, err := registry.Status(asking)
		cancel()
		if now := time.Now(); err != nil {
			latest.err, latest.failingSince = whyNoReading(conn, err), cmp.Or(latest.failingSince, now)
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
