package wire

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Report decodes and checks an [api.Report] from a datacenter.
func Report(config *model.Config, q *model.Queue, from string, data []byte) (*model.ServerMessage, *api.Error) {
	known := config.Directory
	var r api.Report
	dc, err := serverMessage(known, q, from, data, &r, &r.Server)
	if err != nil {
		return nil, err
	}
	size := q.Rules.Lineup.Size()
	if r.Capacity > size {
		return nil, api.ErrBadRequest.Errorf("must be from 1 to %d, not %d", size, r.Capacity).In("capacity")
	}
	info := seats.Info{ID: r.Server, Datacenter: dc, Version: r.Version, Address: r.Address, Secret: r.Secret, Capacity: cmp.Or(r.Capacity, size), Closing: r.Closing, Banned: r.Banned}
	info.Code, info.Private = text.Upper(r.Code), r.Code != "" // a blank code lets nobody in
	if len(r.Attributes) > 0 {
		info.Attributes = map[string]string{}
	}
	for name, value := range r.Attributes {
		info.Attributes[text.Fold(name)] = text.Fold(value)
	}
	players, err := roster(known, q, "players", r.Players)
	return &model.ServerMessage{Queue: q, Report: &seats.Report{Info: info, Seq: r.Seq, Players: players}, News: news(&r.WorldNews)}, err
}

// Update decodes and checks an [api.Update] from a datacenter.
func Update(config *model.Config, q *model.Queue, from string, data []byte) (*model.ServerMessage, *api.Error) {
	known := config.Directory
	var u api.Update
	dc, err := serverMessage(known, q, from, data, &u, &u.Server)
	if err != nil {
		return nil, err
	}
	joined, err := roster(known, q, "joined", u.Joined)
	update := &seats.Update{Server: u.Server, Datacenter: dc, Seq: u.Seq, Left: u.Left, Joined: joined}
	return &model.ServerMessage{Queue: q, Update: update, Stopped: u.Stopped, News: news(&u.WorldNews)}, err
}

// serverMessage decodes a message, of which server is the field that names its sender.
func serverMessage[T api.Report | api.Update](known *datacenter.Directory, q *model.Queue, from string, data []byte, message *T, server *string) (datacenter.ID, *api.Error) {
	dc, ok := known.Find(from)
	switch {
	case q.Running == nil:
		return 0, model.NotRunning(q)
	case !ok:
		return 0, model.UnknownDatacenter(known, from)
	}
	err := new(decoder).decode(data, api.MaxReport, reflect.ValueOf(message))
	if err == nil && strings.Contains(*server, "\n") {
		err = api.ErrBadRequest.Errorf("must not contain a line feed").In("server") // join tokens rely on it
	}
	return dc, err
}

func roster(known *datacenter.Directory, q *model.Queue, field string, listed []api.Seat) ([]seats.Player, *api.Error) {
	players := make([]seats.Player, len(listed))
	for i := range listed {
		var err *api.Error
		if players[i], err = model.PlayerOf(known, q, &listed[i]); err != nil {
			place := fmt.Sprintf("%s[%d].", field, i)
			return nil, &api.Error{Code: err.Code, Field: place + err.Field, Message: place + err.Message}
		}
	}
	return players, nil
}

func news(wire *api.WorldNews) zones.News {
	news := zones.News{Accepted: wire.Accept, Refused: wire.Refuse, Pinned: wire.Pinned, Positions: make([]zones.Position, len(wire.Positions))}
	for i, p := range wire.Positions {
		news.Positions[i] = zones.Position{Player: p.Player, Point: zones.Point{X: p.X.Float(), Y: p.Y.Float()}}
	}
	return news
}
