package wire

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// A registration is an [api.Registration] without its maps, which would take
// longer to build than all the rest takes to read.
type registration struct {
	member
	Party  []member
	NoFill *bool `json:"no_fill"` // since a renewal that leaves it out keeps it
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
	d, r := decoder{datacenters: config.Pinged(), file: f}, spareRegistrations.Get().(*registration)
	defer spareRegistrations.Put(r)
	*r = registration{Party: r.Party[:0]}
	if err := d.decode(data, api.MaxRequest, reflect.ValueOf(r)); err != nil {
		return model.Request{}, err
	}
	for _, name := range d.ignored {
		f.ignore("pings." + name)
	}
	return r.request(config, q, d.ignored)
}

// request checks what tags cannot. It is given the datacenters whose pings do not count.
func (r *registration) request(config *model.Config, q *model.Queue, ignored []string) (model.Request, *api.Error) {
	request := model.Request{
		Queue: q, Version: r.Version, Ticket: r.Ticket, Accept: r.Accept,
		Wait: time.Duration(r.Wait * float64(time.Second)), Waited: time.Duration(r.Waited * float64(time.Second)), Ignored: ignored,
		Members: make([]model.Member, 0, max(1, len(r.Party))),
	}
	if request.StatesReady = r.ReadyIn != nil; request.StatesReady {
		request.ReadyIn = time.Duration(*r.ReadyIn * float64(time.Second))
	}
	switch solo := &r.member; {
	case len(r.Party) == 0:
		solo.addTo(&request)
	case solo.Player != "" || solo.Pings != nil || len(r.With) > 0:
		return model.Request{}, api.ErrBadRequest.Errorf("give either a party, or one player with pings, not both").In("party")
	}
	for i := range r.Party {
		r.Party[i].addTo(&request)
	}
	if request.StatesFill = r.NoFill != nil; r.Sides != nil || request.StatesFill {
		first := request.Members[0].EditDetails()
		first.Sides, first.NoFill = r.Sides, request.StatesFill && *r.NoFill
	}
	setCandidatesAside(config, request.Members)
	// With one datacenter there is nothing to choose, unless the players' pings must be alike.
	if len(config.Datacenters) == 1 && q.Rules.Lineup.MaxPingGap == 0 {
		for i := range request.Members {
			if m := &request.Members[i]; m.Pings == nil {
				m.Pings = datacenter.Pings{0}
			}
		}
	}
	err := complete(&request, len(r.Party) > 0)
	if err == nil && len(r.With) > 0 {
		err = r.addAwaited(config, &request)
	}
	if err == nil && (r.Join != nil || r.Position != nil) {
		err = r.destination(q, request.Members[0].EditDetails())
	}
	if err == nil && r.Also != nil {
		err = r.alternatives(config, &request)
	}
	return request, err
}

// addAwaited gives a lone player's request the rest of their party.
func (r *registration) addAwaited(config *model.Config, request *model.Request) *api.Error {
	if r.Ticket == "" {
		return api.ErrBadRequest.Errorf("is required, so that the party's members find each other").In("ticket")
	}
	request.Members[0].EditDetails().Presence = model.Present
	trimmed := []string{text.Trim(r.member.Player)}
	for i, id := range r.With {
		if id == "" || slices.Contains(trimmed, text.Trim(id)) {
			return api.ErrBadRequest.Errorf("must be another player of the party, named once, not %q", id).In(fmt.Sprintf("with[%d]", i))
		}
		trimmed = append(trimmed, text.Trim(id))
		request.Members = append(request.Members, model.Member{
			ID: id, Skill: new(member).skill(request.Queue), Pings: datacenter.NoPings(len(config.Datacenters)), Details: &model.Details{Presence: model.Awaited},
		})
	}
	return nil
}

func (m *member) addTo(r *model.Request) {
	player := model.Member{ID: m.Player, Pings: m.Pings, Skill: m.skill(r.Queue)}
	if m.Roles != nil || m.Attributes != nil || m.CrossPlay != nil || m.Avoid != nil || m.Friends != nil || m.Data != nil {
		player.Details = &model.Details{Roles: m.Roles, Attributes: m.Attributes, CrossPlay: m.CrossPlay, Avoid: m.Avoid, Friends: m.Friends, Data: string(m.Data)}
	}
	if m.Skill != nil {
		r.Skills = append(append(r.Skills, make([]*float64, len(r.Members)-len(r.Skills))...), m.Skill)
	}
	r.Members = append(r.Members, player)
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
	trimmed := make([]string, 0, 8) // the ids so far
	for i := range r.Members {
		trimmed = append(trimmed, text.Trim(r.Members[i].ID))
		var field, fault string
		switch m := &r.Members[i]; {
		case m.ID == "":
			field, fault = "player", "is required"
		case slices.Contains(trimmed[:i], trimmed[i]):
			field, fault = "player", fmt.Sprintf("%q is in the party twice", m.ID)
		case m.Pings == nil:
			field, fault = "pings", "is required: milliseconds to at least one datacenter"
		case math.IsNaN(m.Skill) && r.Queue.Rules.Lineup.Skill() != nil && !r.Queue.Ratings:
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

func (d *decoder) attributes(choices int) []model.Attribute {
	var attributes []model.Attribute
	folded := make([]string, 0, 8) // their names
	for name := range d.fields() {
		name, value := d.keepNormal(name, api.MaxText), d.attribute(choices)
		key := text.Fold(name)
		switch i := slices.Index(folded, key); {
		case i >= 0 && !slices.EqualFunc(api.Choices(attributes[i].Value), api.Choices(value), text.Same):
			d.failf("is given twice, with different values")
		case i >= 0:
		case len(attributes) == api.MaxList:
			d.failf("is one more than the %d attributes allowed", api.MaxList)
		default:
			attributes, folded = append(attributes, model.Attribute{Name: name, Value: value}), append(folded, key)
		}
	}
	return attributes
}
