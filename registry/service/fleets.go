package service

import (
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// In all of these the subject names the datacenter, whatever the message says:
// it is the subject that a fleet's permissions confine.

const (
	maxFleetText     = 512 // bytes in an address, a server's name or a secret
	maxFleetServers  = 10_000_000
	maxFleetVersions = 256
)

func decodeConfirmation(_ *intake, _ *registry.Config, tail string, msg *nats.Msg) (action, *api.Error) {
	c, err := unmarshal[api.Confirmation](msg.Data)
	switch {
	case err != nil:
		return nil, err
	case c.Match == "":
		return nil, api.ErrBadRequest.Errorf("is required").In("match")
	case c.Address == "" && c.Refused == "":
		return nil, api.ErrBadRequest.Errorf("is required, unless the match is refused").In("address")
	case max(len(c.Match), len(c.Address), len(c.Server), len(c.Secret)) > maxFleetText:
		return nil, api.ErrBadRequest.Errorf("match, address, server and secret may each have up to %d bytes", maxFleetText).In("body")
	}
	c.Refused = strings.ToValidUTF8(c.Refused[:min(len(c.Refused), maxFleetText)], "")
	datacenter, _, _ := strings.Cut(tail, ".")
	return func(l *leader, now time.Duration) {
		answer(l, msg.Reply, l.registry.Confirm(datacenter, c, now), nil)
	}, nil
}

func decodeCapacity(_ *intake, _ *registry.Config, datacenter string, msg *nats.Msg) (action, *api.Error) {
	c, err := unmarshal[api.Capacity](msg.Data)
	if err != nil {
		return nil, err
	}
	absurd := func(s api.Servers) bool {
		return len(s.Version) > api.MaxText || min(s.Ready, s.Busy, s.Starting) < 0 || max(s.Ready, s.Busy, s.Starting) > maxFleetServers
	}
	if len(c.Versions) > maxFleetVersions || slices.ContainsFunc(c.Versions, absurd) {
		return nil, api.ErrBadRequest.Errorf("is past a limit").In("versions")
	}
	c.Datacenter = datacenter
	return func(l *leader, now time.Duration) { l.registry.Report(c, now) }, nil
}

func decodeSignal(in *intake, _ *registry.Config, datacenter string, msg *nats.Msg) (action, *api.Error) {
	signal, err := unmarshal[api.Scale](msg.Data)
	if err != nil || signal.Shard == in.name || signal.Rate < 0 || signal.Waiting < 0 {
		return nil, err
	}
	signal.Datacenter = datacenter
	return func(l *leader, now time.Duration) { l.registry.Overhear(signal, now) }, nil
}
