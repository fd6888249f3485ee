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

// A recentPlayer is a player's rate limit and last pass. Forgetting them does no harm.
type recentPlayer struct {
	limiter  *rate.Limiter
	verified atomic.Pointer[verifiedPass]
}

// A verifiedPass saves checking a signature for each request.
type verifiedPass struct {
	token  string
	trust  *access.Trust // that it was verified by
	bearer access.Bearer
}

// recentPlayers forgets a player within two generations of their last request.
type recentPlayers struct {
	mu         sync.Mutex
	young, old map[access.Identity]*recentPlayer
	turned     time.Time // when young was begun
}

// generation is longer than a held request, and than a limiter takes to refill.
const generation = 2 * api.MaxWait

func (ps *recentPlayers) find(id access.Identity, now time.Time) *recentPlayer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if now.Sub(ps.turned) > generation {
		ps.young, ps.old, ps.turned = map[access.Identity]*recentPlayer{}, ps.young, now
	}
	p := ps.young[id]
	if p == nil {
		if p = ps.old[id]; p == nil {
			p = &recentPlayer{limiter: rate.NewLimiter(playerRate, playerBurst)}
		}
		ps.young[id] = p
	}
	return p
}

// bearer returns what the pass on a request says. It may have expired.
func (p *recentPlayer) bearer(r request, trust *access.Trust, now time.Time) (*access.Bearer, *api.Error) {
	token := r.Header.Get(access.PassHeader)
	if verified := p.verified.Load(); verified != nil && verified.token == token && verified.trust == trust {
		return &verified.bearer, nil
	}
	bearer, err := trust.Verify(token, now)
	if err != nil && !errors.Is(err, access.ErrExpired) {
		return nil, api.ErrForbidden.Errorf("%v", err).In(access.PassHeader)
	}
	if bearer.Identity != r.from {
		return nil, api.ErrForbidden.Errorf("is not the pass of the player who connected").In(access.PassHeader)
	}
	p.verified.Store(&verifiedPass{token, trust, bearer})
	return &bearer, nil
}
