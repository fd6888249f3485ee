package wire

import (
	"strings"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// destination checks where a registration asks to play, and adds that to its details.
func (r *registration) destination(q *model.Queue, w *model.Details) *api.Error {
	if r.Position != nil {
		w.Position = new(zones.Point(*r.Position))
		if q.Running != nil && q.Running.World != nil && !q.Running.World.Contains(*w.Position) {
			return api.ErrBadRequest.Errorf("is off the map of queue %s", q.Name).In("position")
		}
	}
	if r.Join == nil {
		return nil
	}
	join := *r.Join
	join.Code = plainCode(join.Code)
	var fault string
	switch named := join.Server != "" || join.Player != ""; {
	case !named && join.Code == "":
		fault = "needs a server, a player or a code"
	case join.Server != "" && join.Player != "":
		fault = "takes a server or a player, not both"
	case join.Create && named:
		fault = "create opens a new server, so it takes only a code"
	case len(r.Also) > 0:
		fault = "names one server, so the ticket cannot have also"
	default:
		w.Join = &join
		return nil
	}
	return api.ErrBadRequest.Errorf("%s", fault).In("join")
}

// plainCode undoes what typing or pasting does to a code.
func plainCode(code string) string { return strings.ToUpper(strings.TrimSpace(code)) }
