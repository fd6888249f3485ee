package service

import (
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

// In all of these the subject names the datacenter, whatever the message says:
// it is the subject that a fleet's permissions confine.

func decodeConfirmation(_ *intake, _ *model.Config, tail string, msg *nats.Msg) (action, *api.Error) {
	c, err := wire.Confirmation(msg.Data)
	datacenter, _, _ := strings.Cut(tail, ".")
	return func(l *leader, now time.Duration) {
		answer(l, msg.Reply, l.registry.Confirm(datacenter, c, now), nil)
	}, err
}

func decodeCapacity(_ *intake, _ *model.Config, datacenter string, msg *nats.Msg) (action, *api.Error) {
	c, err := wire.Capacity(msg.Data)
	c.Datacenter = datacenter
	return func(l *leader, now time.Duration) { l.registry.Report(c, now) }, err
}

func decodeSignal(in *intake, _ *model.Config, tail string, msg *nats.Msg) (action, *api.Error) {
	var signal api.Scale
	if err := wire.Decode(msg.Data, &signal); err != nil || signal.Shard == in.name {
		return nil, err
	}
	signal.Datacenter, signal.Kind, _ = strings.Cut(tail, ".")
	return func(l *leader, now time.Duration) { l.registry.Overhear(signal, now) }, nil
}
