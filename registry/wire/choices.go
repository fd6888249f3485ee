package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// alternatives gives a request its other queues. One that the config lacks may have been
// removed since the game was built, which must not keep its players out of the rest.
func (r *registration) alternatives(config *model.Config, request *model.Request) *api.Error {
	own, members := request.Queue, r.Party
	if len(members) == 0 {
		members = append([]member{r.member}, make([]member, len(r.With))...)
	}
	also := make([]model.Alternative, 0, len(r.Also))
	for i, name := range r.Also {
		field := func() string { return fmt.Sprintf("also[%d]", i) }
		q, err := config.Queue(name)
		switch {
		case err != nil:
			request.Unknown = append(request.Unknown, name)
			continue
		case q.Name == own.Name || slices.ContainsFunc(also, func(a model.Alternative) bool { return a.Queue == q.Name }):
			return api.ErrBadRequest.Errorf("queue %s is named twice", q.Name).In(field())
		case q.Shard != own.Shard:
			return api.ErrBadRequest.Errorf("queue %s is in shard %s, and %s in shard %s; a ticket's queues must share one",
				q.Name, q.Shard, own.Name, own.Shard).In(field())
		}
		a := model.Alternative{Queue: q.Name, Strengths: make([]model.Strength, len(members))}
		for i := range members {
			a.Strengths[i].Skill = members[i].skill(q)
		}
		also = append(also, a)
	}
	request.Also = also
	return nil
}

// attribute reads one value or, where that is allowed, a list of up to so many.
func (d *decoder) attribute(most int) string {
	if most == 0 || d.peek() != '[' {
		return d.keepNormal(d.scalar(), api.MaxText)
	}
	choices := make([]string, 0, 8)
	for range d.items(most) {
		choices = append(choices, d.normal(d.scalar(), api.MaxText))
	}
	if len(choices) == 0 {
		d.failf("is an empty list; give at least one value")
		return ""
	}
	if len(choices) == 1 {
		return strings.Clone(choices[0])
	}
	return api.AnyOf(choices[0], choices[1:]...) // which copies them
}
