// Package wire decodes and checks requests. Each has one decoder, so that it
// means the same by every route. The package holds no state.
package wire

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/model"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

// Registration decodes and checks an [api.Registration]. It ignores fields
// that it does not know, so that a newer client can use an older registry.
func Registration(known *datacenter.Directory, q *model.Queue, data []byte) (model.Request, *api.Error) {
	p := parser{scanner: newScanner(data), directory: known}
	request, solo, isParty := model.Request{Queue: q}, model.Member{Skill: math.NaN()}, false
	for key := range p.fields() {
		switch key = strings.ToLower(key); key {
		case "version":
			request.Version = p.text()
		case "ticket":
			request.Ticket = p.text()
		case "accept":
			request.Accept = p.text()
		case "wait":
			request.Wait = time.Duration(p.number(0, api.MaxWait.Seconds()) * float64(time.Second))
		case "party":
			request.Members = p.party()
			isParty = len(request.Members) > 0
		default:
			p.memberField(&solo, key)
		}
	}
	if err := p.finish(); err != nil {
		return model.Request{}, err
	}

	switch {
	case !isParty:
		request.Members = []model.Member{solo}
	case solo.ID != "" || solo.Pings != nil:
		return model.Request{}, api.ErrBadRequest.Errorf("give either a party, or one player with pings, not both").In("party")
	}
	slices.Sort(p.ignored)
	request.Ignored = slices.Compact(p.ignored)
	return request, complete(&request, isParty)
}

// complete checks that nothing required was left out.
func complete(r *model.Request, isParty bool) *api.Error {
	for i := range r.Members {
		m := &r.Members[i]
		if math.IsNaN(m.Skill) && r.Queue.DefaultSkill != nil {
			m.Skill = *r.Queue.DefaultSkill
		}
		var field, fault string
		switch {
		case m.ID == "":
			field, fault = "player", "is required"
		case slices.ContainsFunc(r.Members[:i], func(other model.Member) bool { return other.ID == m.ID }):
			field, fault = "player", fmt.Sprintf("%q is in the party twice", m.ID)
		case m.Pings == nil:
			field, fault = "pings", "is required: milliseconds to at least one datacenter"
		case math.IsNaN(m.Skill) && r.Queue.Rules.Lineup.Skill != nil && !r.Queue.Ratings:
			field, fault = "skill", "is required, because queue "+r.Queue.Name+" matches by skill"
		default:
			continue
		}
		if isParty {
			field = fmt.Sprintf("party[%d].%s", i, field)
		}
		return api.ErrBadRequest.Errorf("%s", fault).In(field)
	}
	if r.Version == "" {
		return api.ErrBadRequest.Errorf("is required").In("version")
	}
	return nil
}

// Cancellation decodes and checks an [api.Cancellation].
func Cancellation(data []byte) (api.Cancellation, *api.Error) {
	var c api.Cancellation
	s := newScanner(data)
	for key := range s.fields() {
		switch strings.ToLower(key) {
		case "player":
			c.Player = s.text()
		case "ticket":
			c.Ticket = s.text()
		default:
			s.skip()
		}
	}
	if err := s.finish(); err != nil || cmp.Or(c.Player, c.Ticket) != "" {
		return c, err
	}
	return c, api.ErrBadRequest.Errorf("is required, unless a ticket is given").In("player")
}

// A parser reads the parts of a registration.
type parser struct {
	scanner
	directory *datacenter.Directory
	ignored   []string
}

func (p *parser) party() []model.Member {
	var members []model.Member
	for range p.items(api.MaxPlayers) {
		m := model.Member{Skill: math.NaN()}
		for key := range p.fields() {
			p.memberField(&m, strings.ToLower(key))
		}
		members = append(members, m)
	}
	return members
}

func (p *parser) memberField(m *model.Member, key string) {
	switch key {
	case "player":
		m.ID = p.text()
	case "pings":
		m.Pings = p.pings()
	case "skill":
		m.Skill = p.number(-api.MaxSkill, api.MaxSkill)
	case "roles":
		m.Wish().Roles = p.texts(api.MaxList)
	case "attributes":
		m.Wish().Attributes = p.attributes()
	case "cross_play":
		m.Wish().CrossPlay = p.texts(api.MaxList)
	case "avoid":
		m.Wish().Avoid = p.texts(lineup.MaxAvoid)
	case "friends":
		m.Wish().Friends = p.texts(api.MaxList)
	default:
		p.skip()
	}
}

// pings returns nil if the object names no datacenter at all.
func (p *parser) pings() datacenter.Pings {
	var pings datacenter.Pings
	for name := range p.fields() {
		if pings == nil {
			pings = datacenter.NoPings(p.directory.Len())
		}
		ping := datacenter.PingOf(p.number(0, api.MaxPing))
		switch id, known := p.directory.Find(name); {
		case known && pings[id] != datacenter.Unreachable && pings[id] != ping:
			p.failf("is given twice, with different pings")
		case known:
			pings[id] = ping
		case len(p.ignored) < api.MaxList:
			p.ignored = append(p.ignored, p.checked(strings.Clone(name)))
		}
	}
	return pings
}

func (p *parser) attributes() []model.Attribute {
	var attributes []model.Attribute
	for name := range p.fields() {
		if len(attributes) == api.MaxList {
			p.failf("is one more than the %d attributes allowed", api.MaxList)
		}
		attributes = append(attributes, model.Attribute{Name: p.checked(strings.Clone(name)), Value: p.scalar()})
	}
	return attributes
}
