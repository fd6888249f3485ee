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
	"github.com/caucus/caucus/registry/login"
	"github.com/caucus/caucus/registry/model"
)

// serve passes on a request that comes with its token, or refuses it.
func (g *Gate) serve(r request) {
	row := subjects.Find(r.asks)
	vouched, refusal := g.rewrite(r, row)
	if refusal != nil {
		g.publish(r.Reply, "", refusal)
		return
	}
	if row.Reply != reflect.TypeFor[api.Orders]() { // by way of several gates, old orders could overtake new ones
		vouched.Reply = g.returnPath(r.Reply)
	}
	g.send(vouched)
}

// Vouch does the gate's work for a gateway in its own process, and so saves two trips through NATS each way.
// It takes a message for [access.Identity.Gate], and returns the one to send in its place, or else the reply.
// The registry then answers the gateway directly, which must pass on only the caller's [ShareOf] that.
func (g *Gate) Vouch(msg *nats.Msg) (vouched *nats.Msg, refusal []byte) {
	r, ok := g.identify(msg)
	if !ok {
		return nil, encode(api.Refusal{Error: api.ErrForbidden.Errorf("the request is not addressed as its sender's")})
	}
	return g.rewrite(r, subjects.Find(r.asks))
}

// rewrite returns the message for the registry, with the sender's inbox, or else the reply that refuses it.
func (g *Gate) rewrite(r request, row *subjects.Subject) (*nats.Msg, []byte) {
	vouched, refusal := g.vouch(r, row, time.Now())
	if refusal != nil {
		return nil, g.refusal(refusal)
	}
	vouched.Reply = r.Reply
	if again := r.Header.Get(model.AgainHeader); again == model.Repeated || again == model.HungUp || again == model.Answered {
		if vouched.Header == nil {
			vouched.Header = nats.Header{}
		}
		vouched.Header.Set(model.AgainHeader, again)
	}
	return vouched, nil
}

// bearer returns what the token on a request says. It may have expired.
func (g *Gate) bearer(r request, now time.Time) (*access.Bearer, *api.Error) {
	bearer, err := g.verifier.Verify(r.Header.Get(access.PassHeader), now)
	switch {
	case errors.Is(err, login.ErrUnknownKey): // soon enough for a gateway, which knows the key, to repeat the request itself
		return nil, api.ErrBusy.Errorf("%v", err).RetryIn(time.Second / 4)
	case bearer != nil && bearer.Identity == r.from:
		return bearer, nil
	case bearer != nil:
		err = errors.New("is not the token of the one who asks")
	}
	g.refusals.warn(api.ErrForbidden, "refused a token", "from", r.from.String(), "because", err)
	return nil, errToken(err)
}

func errToken(why error) *api.Error { return api.ErrForbidden.Errorf("%v", why).In(access.PassHeader) }

// vouch returns a new message, which the registry may believe. It has none of the sender's headers.
func (g *Gate) vouch(r request, row *subjects.Subject, now time.Time) (*nats.Msg, *api.Error) {
	var bearer *access.Bearer
	var refusal *api.Error
	if r.relayed { // first, or a gateway could spend anyone's allowance
		if bearer, refusal = g.bearer(r, now); refusal != nil {
			return nil, refusal
		} else if !now.Before(connectedUntil(bearer)) {
			return nil, errToken(access.ErrExpired)
		}
	}
	if refusal := g.callers.find(r.from, now).spend(r, now); refusal != nil {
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
	if !r.relayed { // last, so that checking forged tokens is within the sender's allowance
		bearer, refusal = g.bearer(r, now)
	}
	switch {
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
