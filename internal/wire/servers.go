package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/model"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/fleet/zones"
	"github.com/caucus/caucus/registry/api"
)

// Report decodes and checks an [api.Report] from a datacenter.
func Report(known *datacenter.Directory, q *model.Queue, from string, data []byte) (*model.ServerMessage, *api.Error) {
	var r api.Report
	dc, err := decodeServerMessage(known, q, from, data, &r)
	if err != nil {
		return nil, err
	}
	size := q.Rules.Lineup.Size()
	info := seats.Info{ID: r.Server, Datacenter: dc, Version: r.Version, Address: r.Address, Secret: r.Secret, Capacity: cmp.Or(r.Capacity, size), Closing: r.Closing}
	var check checker
	check.server(r.Server, &r.WorldNews)
	check.required("version", r.Version)
	check.required("address", r.Address)
	check.text("secret", r.Secret)
	check.between("capacity", float64(info.Capacity), 1, float64(size))
	if check.attributes(r.Attributes); check.err != nil {
		return nil, check.err
	}
	if len(r.Attributes) > 0 {
		info.Attributes = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Attributes)) {
		info.Attributes[strings.ToLower(name)] = strings.ToLower(r.Attributes[name])
	}
	players, err := roster(known, q, "players", r.Players)
	return &model.ServerMessage{Queue: q, Report: &seats.Report{Info: info, Seq: r.Seq, Players: players}, News: news(&r.WorldNews)}, err
}

// Update decodes and checks an [api.Update] from a datacenter.
func Update(known *datacenter.Directory, q *model.Queue, from string, data []byte) (*model.ServerMessage, *api.Error) {
	var u api.Update
	dc, err := decodeServerMessage(known, q, from, data, &u)
	if err != nil {
		return nil, err
	}
	var check checker
	check.server(u.Server, &u.WorldNews)
	if check.entries("left", len(u.Left), seats.MaxRoster); check.err != nil {
		return nil, check.err
	}
	joined, err := roster(known, q, "joined", u.Joined)
	update := &seats.Update{Server: u.Server, Datacenter: dc, Seq: u.Seq, Left: u.Left, Joined: joined}
	return &model.ServerMessage{Queue: q, Update: update, Stopped: u.Stopped, News: news(&u.WorldNews)}, err
}

// bareNaN matches what many languages print for a coordinate that is not finite. It is not JSON.
var bareNaN = regexp.MustCompile(`(?i)("[xy]"\s*:\s*)[-+]?(?:nan|inf(?:inity)?)\b`)

func decodeServerMessage(known *datacenter.Directory, q *model.Queue, from string, data []byte, message any) (datacenter.ID, *api.Error) {
	dc, ok := known.Find(from)
	switch {
	case q.Running == nil:
		return 0, model.NotRunning(q)
	case !ok:
		return 0, model.UnknownDatacenter(known, from)
	case len(data) > api.MaxReport:
		return 0, api.ErrBadRequest.Errorf("the message is %d bytes; the limit is %d", len(data), api.MaxReport).In("body")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	err := json.Unmarshal(data, message)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		err = json.Unmarshal(bareNaN.ReplaceAll(data, []byte("${1}null")), message)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return 0, api.ErrBadRequest.Errorf("cannot be a JSON %s", wrong.Value).In(cmp.Or(strings.TrimPrefix(wrong.Field, "WorldNews."), "body"))
	} else if err != nil {
		return 0, api.ErrBadRequest.Errorf("malformed JSON: %v", err).In("body")
	}
	return dc, nil
}

func roster(known *datacenter.Directory, q *model.Queue, field string, listed []api.Seat) ([]seats.Player, *api.Error) {
	if len(listed) > seats.MaxRoster {
		return nil, api.ErrBadRequest.Errorf("has more than %d entries", seats.MaxRoster).In(field)
	}
	players := make([]seats.Player, len(listed))
	for i := range listed {
		var err *api.Error
		if players[i], err = player(known, q, &listed[i]); err != nil {
			place := fmt.Sprintf("%s[%d].", field, i)
			return nil, &api.Error{Code: err.Code, Field: place + err.Field, Message: place + err.Message}
		}
	}
	return players, nil
}

func player(known *datacenter.Directory, q *model.Queue, seat *api.Seat) (seats.Player, *api.Error) {
	var check checker
	check.required("player", seat.Player)
	check.text("party", seat.Party)
	check.between("since", float64(seat.Since), 0, float64(math.MaxInt64/2/time.Millisecond))
	check.between("skill", seat.Skill, -api.MaxSkill, api.MaxSkill)
	check.texts("avoid", seat.Avoid)
	check.attributes(seat.Attributes)
	if q.Running.World != nil {
		for _, ms := range seat.Pings {
			check.between("pings", ms, 0, api.MaxPing)
		}
	}
	if check.err != nil {
		return seats.Player{}, check.err
	}
	return model.PlayerOf(known, q, seat)
}

func news(wire *api.WorldNews) zones.News {
	news := zones.News{Accepted: wire.Accept, Refused: wire.Refuse, Positions: make([]zones.Position, len(wire.Positions))}
	for i, p := range wire.Positions {
		news.Positions[i] = zones.Position{Player: p.Player, Point: zones.Point{X: p.X.Float(), Y: p.Y.Float()}}
	}
	return news
}

// A checker keeps the first fault of a decoded message.
type checker struct{ err *api.Error }

func (c *checker) failf(field, format string, args ...any) {
	if c.err == nil {
		c.err = api.ErrBadRequest.Errorf(format, args...).In(field)
	}
}

func (c *checker) server(id string, news *api.WorldNews) {
	if c.required("server", id); strings.Contains(id, "\n") {
		c.failf("server", "must not contain a line feed") // join tokens rely on it
	}
	c.entries("positions", len(news.Positions), seats.MaxRoster)
}

func (c *checker) required(field, text string) {
	if c.text(field, text); text == "" {
		c.failf(field, "is required")
	}
}

func (c *checker) text(field, text string) {
	if len(text) > api.MaxText {
		c.failf(field, "is %d bytes long; the limit is %d", len(text), api.MaxText)
	}
}

func (c *checker) entries(field string, n, limit int) {
	if n > limit {
		c.failf(field, "has more than %d entries", limit)
	}
}

func (c *checker) texts(field string, texts []string) {
	c.entries(field, len(texts), api.MaxList)
	for _, text := range texts {
		c.text(field, text)
	}
}

func (c *checker) attributes(attributes api.Attributes) {
	if len(attributes) > 0 {
		c.texts("attributes", slices.Sorted(maps.Keys(attributes)))
		c.texts("attributes", slices.Sorted(maps.Values(attributes)))
	}
}

func (c *checker) between(field string, n, least, most float64) {
	if n < least || n > most {
		c.failf(field, "must be from %.0f to %.0f, not %v", least, most, n)
	}
}
