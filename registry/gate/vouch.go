package gate

import (
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/subjects"
	"github.com/caucus/caucus/registry/model"
)

// serve passes on a request that comes with its token, or refuses it.
func (g *Gate) serve(r request) {
	row := subjects.Find(r.asks)
	vouched, refusal := g.vouch(r, row, time.Now())
	if refusal != nil {
		g.publish(r.Reply, "", g.refusal(refusal))
		return
	}
	vouched.Reply = g.returnPath(r.Reply)
	if row.Reply == reflect.TypeFor[api.Orders]() {
		vouched.Reply = r.Reply // by way of several gates, old orders could overtake new ones
	}
	if again := r.Header.Get(model.AgainHeader); again == model.Repeated || again == model.HungUp {
		if vouched.Header == nil {
			vouched.Header = nats.Header{}
		}
		vouched.Header.Set(model.AgainHeader, again)
	}
	g.send(vouched)
}

// vouch returns a new message, which the registry may believe. It has none of the sender's headers.
func (g *Gate) vouch(r request, row *subjects.Subject, now time.Time) (*nats.Msg, *api.Error) {
	caller, trust := g.callers.find(r.from, now), g.trust.Load()
	if r.relayed { // first, or a gateway could spend anyone's allowance
		if bearer, refusal := caller.bearer(r, trust, now); refusal != nil {
			return nil, refusal
		} else if !now.Before(connectedUntil(bearer)) {
			return nil, errToken(access.ErrExpired)
		}
	}
	if refusal := caller.spend(r, now); refusal != nil {
		return nil, refusal
	}
	if row == nil || !row.HasSender(string(r.from.Role)) {
		return nil, api.ErrForbidden.Errorf("the %s role may not use caucus.%.64s", r.from.Role, r.asks)
	}
	for name := range strings.SplitSeq(r.asks, ".") {
		if !api.ValidName(name) {
			return nil, api.ErrUnknownQueue.Errorf("%.64q is not a name: those are letters, digits, - and _", name).In("queue")
		}
	}
	if row.Message == nil {
		return &nats.Msg{Subject: "caucus." + r.asks}, nil
	}
	switch bearer, refusal := caller.bearer(r, trust, now); {
	case refusal != nil:
		return nil, refusal
	case r.from.Role == access.Player:
		return vouchForPlayer(r, row, bearer, now)
	case !now.Before(bearer.Expires):
		return nil, errToken(access.ErrExpired)
	case r.from.Role == access.Server:
		return vouchForServer(r, bearer.Scope)
	default:
		return vouchForService(r)
	}
}

// vouchForService allows, by way of a gateway, just what NATS would on the service's own connection.
func vouchForService(r request) (*nats.Msg, *api.Error) {
	msg, err := r.from.Request("caucus."+r.asks, "", r.Data)
	refusal, _ := errors.AsType[*api.Error](err) // it fails in no other way
	return msg, refusal
}

// vouchForServer sees to the datacenter and the queue. The registry, which reads the message anyway, sees to the match.
func vouchForServer(r request, own access.Scope) (*nats.Msg, *api.Error) {
	names := strings.Split(subjects.From(own.Datacenter, r.asks), ".")
	switch datacenter, queue := names[1], names[3]; {
	case !strings.EqualFold(datacenter, own.Datacenter):
		return nil, api.ErrForbidden.Errorf("must be %s, which its token is for", own.Datacenter).In("datacenter")
	case !strings.EqualFold(queue, own.Queue):
		return nil, api.ErrForbidden.Errorf("must be %s, which its token is for", own.Queue).In("queue")
	}
	header := nats.Header{model.MatchHeader: {own.Match}}
	if own.Allocated {
		header.Set(model.AllocatedHeader, "true")
	}
	return &nats.Msg{Subject: "caucus." + strings.ToLower(strings.Join(names, ".")), Header: header, Data: r.Data}, nil
}
