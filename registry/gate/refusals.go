package gate

import (
	"slices"

	"github.com/caucus/caucus/registry/api"
)

// refusedLogin is the cause of a refused connection, which is told no error code.
const refusedLogin api.Code = "login"

var causes = [...]api.Code{api.ErrBadRequest, api.ErrUnknownQueue, api.ErrForbidden, api.ErrPassExpired, api.ErrBusy, refusedLogin}

// Causes lists why a gate refuses: the error codes that it gives, and "login" for a connection.
func Causes() []api.Code { return slices.Clone(causes[:]) }

// Refused returns how often the gate has refused for one of the [Causes]. A nil gate never has.
func (g *Gate) Refused(cause api.Code) int64 {
	if i := slices.Index(causes[:], cause); g != nil && i >= 0 {
		return g.refused[i].Load()
	}
	return 0
}

func (g *Gate) count(cause api.Code) { g.refused[slices.Index(causes[:], cause)].Add(1) }

// refusal counts a refusal, and returns it as a reply.
func (g *Gate) refusal(err *api.Error) []byte {
	g.count(err.Code)
	return encode(api.Refusal{Error: err})
}
