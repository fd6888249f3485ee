package gate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/segmentio/encoding/json"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/subjects"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/pass"
	"github.com/caucus/caucus/registry/wire"
)

// vouchForPlayer writes the request anew, so the registry cannot read in it anything that the gate did not.
func vouchForPlayer(r request, row *subjects.Subject, bearer *access.Bearer, now time.Time) (*nats.Msg, *api.Error) {
	if !now.Before(bearer.Expires) && row.Message != reflect.TypeFor[api.Cancellation]() {
		return nil, api.ErrPassExpired.Errorf("the pass has expired; send a new one, or cancel the ticket")
	}
	_, queue, _ := strings.Cut(r.asks, ".")
	data, refusal := vouchers[row.Message](r.Data, queue, bearer.Pass)
	msg := &nats.Msg{Subject: "caucus." + r.asks, Data: data}
	if bearer.Pass.Sealed == "" && row.Pattern == "register.<queue>" {
		msg.Header = nats.Header{model.UnsealedHeader: {"true"}}
	}
	return msg, refusal
}

// vouchers has a function for each message that a player may send, which rewrites it by their pass.
var vouchers = map[reflect.Type]func(data []byte, queue string, p pass.Pass) ([]byte, *api.Error){
	reflect.TypeFor[api.Registration]():  voucher(wire.Decoded[registration], vouchRegistration, encodeRegistration),
	reflect.TypeFor[api.Cancellation]():  voucher(wire.Decoded[api.Cancellation], vouchCancellation, encode),
	reflect.TypeFor[api.Rejoin]():        voucher(wire.Optional[api.Rejoin], func(r *api.Rejoin, _ string, p pass.Pass) *api.Error { return vouchPlayer(&r.Player, p) }, encode),
	reflect.TypeFor[api.StandingQuery](): voucher(wire.Optional[api.StandingQuery], func(q *api.StandingQuery, _ string, p pass.Pass) *api.Error { return vouchPlayer(&q.Player, p) }, encode),
}

func voucher[T any](decode func([]byte) (T, *api.Error), edit func(*T, string, pass.Pass) *api.Error, encode func(T) []byte) func([]byte, string, pass.Pass) ([]byte, *api.Error) {
	return func(data []byte, queue string, p pass.Pass) ([]byte, *api.Error) {
		message, refusal := decode(data)
		if refusal == nil {
			refusal = edit(&message, queue, p)
		}
		if refusal != nil {
			return nil, refusal
		}
		return encode(message), nil
	}
}

// vouchPlayer names the player, so their request need not.
func vouchPlayer(player *string, p pass.Pass) *api.Error {
	if *player != "" && *player != p.Player {
		return errNotOnPass("player")
	}
	*player = p.Player
	return nil
}

// vouchCancellation always names the player, and the registry cancels no ticket that they are not on.
func vouchCancellation(c *api.Cancellation, _ string, p pass.Pass) *api.Error {
	if c.Ticket != "" {
		c.Ticket = cmp.Or(p.Ticket, c.Ticket) // as it was when the ticket was registered
	}
	return vouchPlayer(&c.Player, p)
}

// A registration keeps "no_fill": false, which means something in a renewal.
type registration struct {
	NoFill *bool `json:"no_fill,omitempty"`
	api.Registration
}

// encodeRegistration writes a lone player's pings itself, since they would take reflection longer than all the rest.
func encodeRegistration(r registration) []byte {
	pings := r.Pings
	r.Pings = nil
	data := encode(r)
	if len(pings) == 0 {
		return data
	}
	data = append(slices.Grow(data[:len(data)-1], 24*len(pings)), `,"pings":{`...)
	for name, ms := range pings {
		data = append(json.AppendEscape(data, name, 0), ':')
		data = append(strconv.AppendFloat(data, ms, 'g', -1, 64), ',')
	}
	return append(data[:len(data)-1], "}}"...)
}

// vouchRegistration fills in what the pass fixes, and refuses what contradicts it.
func vouchRegistration(r *registration, queue string, p pass.Pass) *api.Error {
	barred := func(queue string) bool { return !allows(p.Queues, queue) }
	switch {
	case barred(queue):
		return errNotOnPass("queue")
	case slices.ContainsFunc(r.Also, barred):
		return errNotOnPass("also")
	case p.Version != "" && r.Version != "" && r.Version != text.Normal(p.Version):
		return errNotOnPass("version")
	case r.Player != "" && r.Player != p.Player:
		return errNotOnPass("player")
	case r.Waited > p.Waited:
		return errNotOnPass("waited")
	}
	r.Version, r.Ticket, r.Waited = cmp.Or(p.Version, r.Version), cmp.Or(p.Ticket, r.Ticket), p.Waited

	members := p.Members()
	if slices.ContainsFunc(r.With, func(id string) bool {
		return !slices.ContainsFunc(members, func(m pass.Member) bool { return m.Player == id })
	}) {
		return errNotOnPass("with")
	}
	r.With = nil
	if len(r.Party) == 0 {
		own := api.Member{Pings: r.Pings, Skill: r.Skill, Roles: r.Roles, Attributes: r.Attributes, CrossPlay: r.CrossPlay, Avoid: r.Avoid, Friends: r.Friends, Data: r.Data}
		if err := vouchMember(&own, members[0], p); err != nil {
			return err
		}
		return speakAlone(r, own, members, p)
	}
	if err := vouchParty(r, members, p); err != nil || p.Sealed == "" {
		return err
	}
	// What the others' passes hide is not in this one, so each must show their own.
	return speakAlone(r, r.Party[0], members, p)
}

// speakAlone makes a registration that of its sender, with the rest of their party to follow.
func speakAlone(r *registration, own api.Member, members []pass.Member, p pass.Pass) *api.Error {
	if len(members) > 1 && p.Ticket == "" {
		return api.ErrForbidden.Errorf("its %d players can each register for themselves only if their passes have a ticket", len(members)).In("party")
	}
	r.Player, r.Party = p.Player, nil
	r.Pings, r.Skill, r.Roles, r.Attributes, r.CrossPlay, r.Avoid, r.Friends, r.Data = own.Pings, own.Skill, own.Roles, own.Attributes, own.CrossPlay, own.Avoid, own.Friends, own.Data
	for _, m := range members[1:] {
		r.With = append(r.With, m.Player)
	}
	if p.Sealed != "" {
		return addHidden(r, p)
	}
	return nil
}

func vouchParty(r *registration, members []pass.Member, p pass.Pass) *api.Error {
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
		if err := vouchMember(&party[i], vouched, p); err != nil {
			return err
		}
	}
	r.Player, r.Party = "", party
	return nil
}

func vouchMember(m *api.Member, vouched pass.Member, p pass.Pass) *api.Error {
	if m.Skill != nil && (vouched.Skill == nil || *m.Skill != *vouched.Skill) {
		return errNotOnPass("skill")
	}
	m.Skill, m.Attributes = vouched.Skill, withoutHidden(m.Attributes).With(vouched.Attributes)
	if vouched.Data != nil {
		m.Data = vouched.Data
	}

	for signed := range vouched.Attributes { // cross-play would make it count for nothing
		m.CrossPlay = slices.DeleteFunc(m.CrossPlay, func(name string) bool { return text.Same(name, signed) })
	}
	if p.CrossPlay != nil {
		m.CrossPlay = p.CrossPlay
	}

	if len(m.Pings) == 0 && len(p.Datacenters) == 1 { // there is nothing to choose
		m.Pings = map[string]float64{p.Datacenters[0]: 0}
	}
	// Nobody is sent to a datacenter to which they have no ping.
	maps.DeleteFunc(m.Pings, func(datacenter string, _ float64) bool { return !allows(p.Datacenters, datacenter) })
	if len(p.Datacenters) > 0 && len(m.Pings) == 0 {
		return api.ErrForbidden.Errorf("has none of the datacenters on the pass: %s", model.Listed(p.Datacenters)).In("pings")
	}
	return nil
}

// allows reads a pass's list of the only names, which is empty for any.
func allows(only []string, name string) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(other string) bool { return text.Same(other, name) })
}

func errNotOnPass(field string) *api.Error {
	return api.ErrForbidden.Errorf("is not what the pass says").In(field)
}
