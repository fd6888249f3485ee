package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

const (
	maxTraceLine = 1 << 20
	maxTraceTime = 4e9 // seconds, which is room for Unix times
)

// An event is one line of a replay's output.
type event struct {
	At         float64           `json:"at"`
	Event      string            `json:"event"`
	ID         string            `json:"id,omitempty"`
	Queue      string            `json:"queue,omitempty"`
	Version    string            `json:"version,omitempty"`
	Datacenter string            `json:"datacenter,omitempty"`
	Teams      [][]string        `json:"teams,omitempty"`
	Roles      map[string]string `json:"roles,omitempty"`
	Players    []string          `json:"players,omitempty"`
	Reason     string            `json:"reason,omitempty"`
	Code       api.Code          `json:"code,omitempty"`
	Line       int               `json:"line,omitempty"`
}

// A traceLine is what a trace adds to a registration.
type traceLine struct {
	At     *float64 `json:"at"`
	Queue  string   `json:"queue"`
	Cancel *string  `json:"cancel"`
}

type replay struct {
	*simulator
	out     *json.Encoder
	summary Summary
	failed  error // to write
}

// Replay runs a trace through the registry, and writes what happens to out. Both
// are JSON Lines. The same trace and config always give the same bytes.
//
// A line that is refused disturbs no other. If it could not even be placed in
// time, the trace is at fault, and Replay says so once it has finished.
func Replay(config *registry.Config, trace io.Reader, out io.Writer) (Summary, error) {
	buffered := bufio.NewWriter(out)
	r := &replay{out: json.NewEncoder(buffered)}
	r.simulator = newSimulator(config, r.ended)

	var firstFault error
	lines := bufio.NewScanner(transform.NewReader(trace, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxTraceLine)
	number := 1
	for ; r.failed == nil && lines.Scan(); number++ {
		if text := bytes.TrimSpace(lines.Bytes()); len(text) > 0 {
			if err := r.play(number, text); firstFault == nil && err != nil {
				firstFault = fmt.Errorf("line %d: %s", number, err.Message)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		firstFault = fmt.Errorf("line %d is longer than the limit of %d bytes; the rest was not read", number, maxTraceLine)
	} else if lines.Err() != nil {
		firstFault = lines.Err()
	}
	r.finish()
	return r.summary, cmp.Or(r.failed, buffered.Flush(), firstFault)
}

// play returns an error only for a line that is not a trace's at all.
func (r *replay) play(number int, text []byte) *api.Error {
	line, fault := r.place(text)
	refusal := fault
	if fault == nil {
		refusal = r.submit(line, text)
	}
	if refusal != nil {
		r.summary.Refused++
		r.write(event{Event: "refused", Queue: line.Queue, Players: playersOf(text), Reason: refusal.Message, Code: refusal.Code, Line: number}, r.now)
	}
	return fault
}

// place moves time on to a line's.
func (r *replay) place(text []byte) (line traceLine, _ *api.Error) {
	err := json.Unmarshal(text, &line)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return line, api.ErrBadRequest.Errorf("cannot be a JSON %s", wrong.Value).In(cmp.Or(wrong.Field, "the line"))
	}
	switch {
	case err != nil:
		return line, api.ErrBadRequest.Errorf("malformed JSON: %v; a trace has one object on each line", err)
	case line.At == nil || *line.At < 0 || *line.At > maxTraceTime:
		return line, api.ErrBadRequest.Errorf("must be a number of seconds, from 0 to %.0f", maxTraceTime).In("at")
	}
	at := time.Duration(math.Round(*line.At*1e6)) * time.Microsecond
	if at < r.now {
		return line, api.ErrBadRequest.Errorf("%v is before an earlier line's %v; sort the trace by time", *line.At, r.now.Seconds()).In("at")
	}
	r.advance(at)
	return line, nil
}

func (r *replay) submit(line traceLine, text []byte) *api.Error {
	q, err := r.config.Queue(line.Queue)
	if err != nil {
		return err
	}
	if line.Cancel != nil {
		return r.cancel(q, api.Cancellation{Player: *line.Cancel})
	}
	request, err := r.config.ParseRegistration(q, text)
	if err != nil {
		return err
	}
	return r.register(request)
}

// playersOf names whoever it can in a line that was refused.
func playersOf(text []byte) (players []string) {
	var line struct {
		Player, Cancel string
		Party          []struct{ Player string }
	}
	_ = json.Unmarshal(text, &line) // it fills in what it can
	for _, member := range line.Party {
		players = append(players, member.Player)
	}
	if player := cmp.Or(line.Player, line.Cancel); player != "" {
		players = append(players, player)
	}
	return players
}

func (r *replay) ended(e *registry.Ended) {
	r.summary.add(e)
	if m := e.Match.View(); m != nil {
		r.write(event{Event: "match", ID: m.ID, Queue: m.Queue, Version: m.Version, Datacenter: m.Datacenter, Teams: m.Teams, Roles: m.Roles}, e.At)
	} else {
		r.write(event{Event: string(e.State), Queue: e.Queue, Players: e.Tickets[0].Players, Reason: e.Reason}, e.At)
	}
}

func (r *replay) write(e event, at time.Duration) {
	e.At = float64(at.Round(time.Microsecond).Microseconds()) / 1e6
	r.failed = cmp.Or(r.failed, r.out.Encode(e))
}
