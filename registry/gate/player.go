package gate

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/pass"
	"github.com/caucus/caucus/registry/wire"
)

func (g *Gate) servePlayer(r request) {
	if data, refusal := g.vouch(r, time.Now()); refusal != nil {
		g.publish(r.Reply, "", g.refusal(refusal))
	} else {
		g.publish("caucus."+r.asks, g.returnPath(r.Reply), data)
	}
}

// vouch returns the request as the registry may believe it. That is written
// anew, so the registry cannot read in it anything that the gate did not.
func (g *Gate) vouch(r request, now time.Time) ([]byte, *api.Error) {
	player := g.players.find(r.from, now)
	if !player.limiter.AllowN(now, 1) {
		return nil, api.ErrBusy.Errorf("a player may make %d requests a second", playerRate).RetryIn(time.Second)
	}
	verb, queue, _ := strings.Cut(r.asks, ".")
	if r.asks == "datacenters" {
		return nil, nil
	}
	bearer, err := player.bearer(r, g.trust.Load(), now)
	switch {
	case err != nil:
		return nil, err
	case !api.ValidName(queue) && r.asks != "rejoin":
		return nil, api.ErrUnknownQueue.Errorf("%.64q is not a name: those are letters, digits, - and _", queue).In("queue")
	case verb == "cancel":
		return rewrite(r.Data, func(c *api.Cancellation) *api.Error { return vouchCancellation(c, bearer.Pass) })
	case verb != "register" && verb != "estimate" && verb != "standing" && verb != "rejoin":
		return nil, api.ErrForbidden.Errorf("a player may only register, cancel, rejoin, ask for an estimate and read their own rank")
	case !now.Before(bearer.Expires):
		return nil, api.ErrPassExpired.Errorf("the pass has expired; send a new one, or cancel the ticket")
	case verb == "rejoin":
		return vouchRejoin(r.Data, bearer.Pass)
	case verb == "standing":
		return vouchStanding(r.Data, bearer.Pass)
	default:
		return rewrite(r.Data, func(r *api.Registration) *api.Error { return vouchRegistration(r, queue, bearer.Pass) })
	}
}

func rewrite[T any](data []byte, edit func(*T) *api.Error) ([]byte, *api.Error) {
	var message T
	if refusal := wire.Decode(data, &message); refusal != nil {
		return nil, refusal
	}
	if refusal := edit(&message); refusal != nil {
		return nil, refusal
	}
	return encode(message), nil
}

// vouchCancellation always names the player, and the registry cancels no ticket that they are not on.
func vouchCancellation(c *api.Cancellation, p pass.Pass) *api.Error {
	if c.Player != "" && c.Player != p.Player {
		return errNotOnPass("player")
	}
	c.Player = p.Player
	if c.Ticket != "" {
		c.Ticket = cmp.Or(p.Ticket, c.Ticket) // as it was when the ticket was registered
	}
	return nil
}

// vouchStanding names the player, so their request needs no body.
func vouchStanding(data []byte, p pass.Pass) ([]byte, *api.Error) {
	query, refusal := wire.StandingQuery(data)
	if refusal == nil && query.Player != "" && query.Player != p.Player {
		refusal = errNotOnPass("player")
	}
	return encode(api.StandingQuery{Player: p.Player}), refusal
}

func vouchRejoin(data []byte, p pass.Pass) ([]byte, *api.Error) {
	r, refusal := wire.OwnRejoin(data)
	if refusal == nil && r.Player != "" && r.Player != p.Player {
		refusal = errNotOnPass("player")
	}
	return encode(api.Rejoin{Player: p.Player}), refusal
}

// vouchRegistration fills in what the pass fixes, and refuses what contradicts it.
func vouchRegistration(r *api.Registration, queue string, p pass.Pass) *api.Error {
	barred := func(queue string) bool {
		return len(p.Queues) > 0 && !slices.ContainsFunc(p.Queues, func(q string) bool { return strings.EqualFold(q, queue) })
	}
	switch {
	case barred(queue):
		return errNotOnPass("queue")
	case slices.ContainsFunc(r.Also, barred):
		return errNotOnPass("also")
	case p.Version != "" && r.Version != "" && r.Version != p.Version:
		return errNotOnPass("version")
	case r.Player != "" && r.Player != p.Player:
		return errNotOnPass("player")
	}
	r.Version, r.Ticket = cmp.Or(p.Version, r.Version), cmp.Or(p.Ticket, r.Ticket)

	members := p.Members()
	if len(members) == 1 && len(r.Party) == 0 {
		r.Player = p.Player
		return vouchTraits(&r.Skill, &r.Attributes, &r.Data, members[0])
	}
	errParty := api.ErrForbidden.Errorf("must list the %d players on the pass, each with their pings", len(members))
	if len(r.Party) != len(members) {
		return errParty.In("party")
	}
	// The sender comes first, so that an already_queued refusal names their own ticket if they have one.
	party := make([]api.Member, len(members))
	for i, vouched := range members {
		at := slices.IndexFunc(r.Party, func(m api.Member) bool { return m.Player == vouched.Player })
		if at < 0 {
			return errParty.In("party")
		}
		party[i] = r.Party[at]
		if err := vouchTraits(&party[i].Skill, &party[i].Attributes, &party[i].Data, vouched); err != nil {
			return err
		}
	}
	r.Player, r.Party = "", party
	return nil
}

func vouchTraits(skill **float64, attributes *api.Attributes, data *json.RawMessage, vouched pass.Member) *api.Error {
	if *skill != nil && (vouched.Skill == nil || **skill != *vouched.Skill) {
		return errNotOnPass("skill")
	}
	*skill, *attributes = vouched.Skill, attributes.With(vouched.Attributes)
	if vouched.Data != nil {
		*data = vouched.Data
	}
	return nil
}

func errNotOnPass(field string) *api.Error {
	return api.ErrForbidden.Errorf("is not what the pass says").In(field)
}
