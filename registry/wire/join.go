package wire

import (
	"fmt"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// maxCode is the most bytes in the code of a private server.
const maxCode = 64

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
	join.Code = text.Upper(join.Code)
	var fault string
	switch named := join.Server != "" || join.Player != ""; {
	case !named && join.Code == "":
		fault = "needs a server, a player or a code"
	case len(join.Code) > maxCode: // its server could not report it
		fault = fmt.Sprintf("its code is %d bytes long once it is normalised; the limit is %d", len(join.Code), maxCode)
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
