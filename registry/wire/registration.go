package wire

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// A registration is an [api.Registration] without its maps, which would take
// longer to build than all the rest takes to read.
type registration struct {
	member
	Party []member
	api.Registration
}

type member struct {
	Pings      datacenter.Pings
	Attributes []model.Attribute `choices:"64"`
	api.Member
}

var spareRegistrations = sync.Pool{New: func() any { return new(registration) }}

// Registration decodes and checks an [api.Registration] for a queue.
func Registration(config *model.Config, q *model.Queue, data []byte) (model.Request, *api.Error) {
	return (*File)(nil).Registration(config, q, data)
}

// Registration is the function of that name, for a line of the file.
func (f *File) Registration(config *model.Config, q *model.Queue, data []byte) (model.Request, *api.Error) {
	d, r := decoder{datacenters: config.Directory, file: f}, spareRegistrations.Get().(*registration)
	defer spareRegistrations.Put(r)
	*r = registration{}
	if err := d.decode(data, api.MaxRequest, reflect.ValueOf(r)); err != nil {
		return model.Request{}, err
	}
	for _, name := range d.unknown {
		f.ignore("pings." + name)
	}
	return r.request(config, q, d.unknown)
}

// request checks what tags cannot. It is given the datacenters that the registry does not know.
func (r *registration) request(config *model.Config, q *model.Queue, unknown []string) (model.Request, *api.Error) {
	slices.Sort(unknown)
	request := model.Request{
		Queue: q, Version: r.Version, Ticket: r.Ticket, Accept: r.Accept,
		Wait: time.Duration(r.Wait * float64(time.Second)), Ignored: slices.Compact(unknown),
	}
	switch solo := &r.member; {
	case len(r.Party) == 0:
		request.Members = []model.Member{solo.model(q)}
	case solo.Player != "" || solo.Pings != nil:
		return model.Request{}, api.ErrBadRequest.Errorf("give either a party, or one player with pings, not both").In("party")
	}
	for i := range r.Party {
		request.Members = append(request.Members, r.Party[i].model(q))
	}
	if first := &request.Members[0]; len(r.Sides) > 0 || r.NoFill {
		first.EditDetails().Sides, first.EditDetails().NoFill = r.Sides, r.NoFill
	}
	err := complete(&request, len(r.Party) > 0)
	if err == nil && (r.Join != nil || r.Position != nil) {
		err = r.destination(q, request.Members[0].EditDetails())
	}
	if err == nil && len(r.Also) > 0 {
		request.Also, err = r.alternatives(config, q)
	}
	return request, err
}

func (m *member) model(q *model.Queue) model.Member {
	player := model.Member{ID: m.Player, Pings: m.Pings, Skill: m.skill(q)}
	if len(m.Roles)+len(m.Attributes)+len(m.CrossPlay)+len(m.Avoid)+len(m.Friends)+len(m.Data) > 0 {
		player.Details = &model.Details{Roles: m.Roles, Attributes: m.Attributes, CrossPlay: m.CrossPlay, Avoid: m.Avoid, Friends: m.Friends, Data: string(m.Data)}
	}
	return player
}

func (m *member) skill(q *model.Queue) float64 {
	if skill := cmp.Or(m.Skill, q.DefaultSkill); skill != nil {
		return *skill
	}
	return math.NaN()
}

// complete checks that nothing required was left out. Tags cannot say so, since
// the gate and the command line fill in a registration after they have decoded it.
func complete(r *model.Request, isParty bool) *api.Error {
	for i := range r.Members {
		var field, fault string
		switch m := &r.Members[i]; {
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

const twoPings = "is given twice, with different pings"

// numberedPings returns nil if the object names no datacenter at all.
func (d *decoder) numberedPings() datacenter.Pings {
	pings := d.usualPings()
	if pings != nil {
		return pings
	}
	for name := range d.fields() {
		if pings == nil {
			pings = datacenter.NoPings(d.datacenters.Len())
		}
		ping := datacenter.PingOf(d.number(0, api.MaxPing))
		switch id, known := d.datacenters.Find(name); {
		case known && pings[id] != datacenter.Unreachable && pings[id] != ping:
			d.failf(twoPings)
		case known:
			pings[id] = ping
		default:
			if name := d.keep(name, api.MaxText); len(d.unknown) < api.MaxList {
				d.unknown = append(d.unknown, name)
			}
		}
	}
	return pings
}

// usualPings is a short cut through what is most of a registration. It reads known
// datacenters, each named once and with a plain number, or else reads nothing and returns nil.
func (d *decoder) usualPings() datacenter.Pings {
	if d.peek() != '{' {
		return nil
	}
	pings, rest := datacenter.NoPings(d.datacenters.Len()), d.json[d.at:]
	for {
		if rest = afterMark(rest); rest == "" || rest[0] != '"' {
			return nil
		}
		end := 1 + strings.IndexByte(rest[1:], '"')
		if end == 0 || !strings.HasPrefix(rest[end:], `":`) {
			return nil
		}
		id, known := d.datacenters.Find(rest[1:end])
		rest = afterMark(rest[end+1:])
		ms, length := plainNumber(rest)
		if !known || pings[id] != datacenter.Unreachable || length == 0 || length == len(rest) || ms < 0 || ms > api.MaxPing {
			return nil
		}
		pings[id], rest = datacenter.PingOf(ms), rest[length:]
		if rest[0] == '}' {
			d.at = len(d.json) - len(rest) + 1
			return pings
		} else if rest[0] != ',' {
			return nil
		}
	}
}

// afterMark skips a mark of punctuation, and the one space that some encoders put after it.
func afterMark(text string) string { return strings.TrimPrefix(text[1:], " ") }

// namedPings is for those who have no config to number the datacenters by.
func (d *decoder) namedPings() map[string]float64 {
	pings := map[string]float64{}
	for name := range d.fields() {
		ms := d.number(0, api.MaxPing)
		if earlier, twice := pings[name]; twice && datacenter.PingOf(earlier) != datacenter.PingOf(ms) {
			d.failf(twoPings)
		}
		pings[d.keep(name, api.MaxText)] = ms
	}
	return pings
}

func (d *decoder) attributes(choices int) []model.Attribute {
	var attributes []model.Attribute
	for name := range d.fields() {
		value := d.attribute(choices)
		switch i := slices.IndexFunc(attributes, func(a model.Attribute) bool { return strings.EqualFold(a.Name, name) }); {
		case i >= 0 && !strings.EqualFold(attributes[i].Value, value):
			d.failf("is given twice, with different values")
		case i >= 0:
		case len(attributes) == api.MaxList:
			d.failf("is one more than the %d attributes allowed", api.MaxList)
		default:
			attributes = append(attributes, model.Attribute{Name: d.keep(name, api.MaxText), Value: value})
		}
	}
	return attributes
}
