package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"golang.org/x/time/rate"
)

// A logger passes the server's log on to slog. Its notices are a server
// operator's business, so they count as debugging here.
type logger struct {
	log      *slog.Logger
	starting context.Context
	fail     func(error)
	// writeFailed is told when JetStream gives up on the disk, which only the log says at once, and with the cause.
	writeFailed func(error)
	// clients limits the lines about one connection, which any stranger can cause.
	clients *rate.Limiter
}

func (l logger) Tracef(string, ...any)              {}
func (l logger) Debugf(string, ...any)              {}
func (l logger) Noticef(format string, args ...any) { l.printf(slog.LevelDebug, format, args) }
func (l logger) Warnf(format string, args ...any)   { l.printf(slog.LevelWarn, format, args) }

var gaveUpWriting = regexp.MustCompile(`[Cc]ritical write error: (.*)|^JetStream .*will be DISABLED`)

func (l logger) Errorf(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !aboutClient(line) {
		if found := gaveUpWriting.FindStringSubmatch(line); found != nil {
			l.writeFailed(errors.New(cmp.Or(found[1], found[0])))
		}
	}
	level := slog.LevelError
	if strings.HasPrefix(format, "Error trying to connect to route") {
		level = slog.LevelWarn // the nodes of a cluster never start all at once
	}
	l.printf(level, format, args)
}

// Fatalf fails the start, whose caller says why. Later, only the log can.
func (l logger) Fatalf(format string, args ...any) {
	if l.starting.Err() != nil {
		l.printf(slog.LevelError, format, args)
	}
	l.fail(fmt.Errorf(format, args...))
}

func (l logger) printf(level slog.Level, format string, args []any) {
	if !l.log.Enabled(context.Background(), level) {
		return
	}
	if line := fmt.Sprintf(format, args...); !aboutClient(line) || l.clients.Allow() {
		l.log.Log(context.Background(), level, line, "from", "nats")
	}
}

func aboutClient(line string) bool {
	return strings.Contains(line, " - cid:") || strings.Contains(line, " - wid:") || strings.Contains(line, " - lid:") || strings.Contains(line, "websocket") ||
		strings.HasPrefix(line, "Auth callout service returned an error")
}
