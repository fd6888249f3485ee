package gate

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// One player's requests and connections, through one gate. A search needs one
// request in ten seconds.
const (
	playerRate  = 5 // a second
	playerBurst = 20
)

// A visitor is what a gate remembers of a player, all of which it can do without.
type visitor struct {
	limiter *rate.Limiter
	shown   atomic.Pointer[shownPass]
}

// A shownPass saves checking a signature for each request.
type shownPass struct {
	token  string
	trust  *access.Trust // that it was verified by
	bearer access.Bearer
}

// visitors forgets a player within two generations of their last request.
type visitors struct {
	mu         sync.Mutex
	young, old map[access.Identity]*visitor
	turned     time.Time
}

// generation is longer than a held request, and than a limiter takes to refill.
const generation = 2 * api.MaxWait

func (vs *visitors) find(id access.Identity, now time.Time) *visitor {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if now.Sub(vs.turned) > generation {
		vs.young, vs.old, vs.turned = map[access.Identity]*visitor{}, vs.young, now
	}
	v := vs.young[id]
	if v == nil {
		if v = vs.old[id]; v == nil {
			v = &visitor{limiter: rate.NewLimiter(playerRate, playerBurst)}
		}
		vs.young[id] = v
	}
	return v
}

// bearer returns what the pass on a request says. It may have expired.
func (v *visitor) bearer(r request, trust *access.Trust, now time.Time) (*access.Bearer, *api.Error) {
	token := r.Header.Get(access.PassHeader)
	if shown := v.shown.Load(); shown != nil && shown.token == token && shown.trust == trust {
		return &shown.bearer, nil
	}
	bearer, err := trust.Verify(token, now)
	if err != nil && !errors.Is(err, access.ErrExpired) {
		return nil, api.ErrForbidden.Errorf("%v", err).In(access.PassHeader)
	}
	if bearer.Identity != r.from {
		return nil, api.ErrForbidden.Errorf("is not the pass of the player who connected").In(access.PassHeader)
	}
	v.shown.Store(&shownPass{token, trust, bearer})
	return &bearer, nil
}
