package gateway

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// anyone is the caller of a registry that is not secured.
var anyone = access.Identity{Role: "http", Name: "anyone"}

const (
	// generation is how many verified tokens are remembered, at least. At most it is twice that.
	generation = 100_000
)

// tokens checks each token's signature once, since that costs more than the rest of a request.
type tokens struct {
	trust access.Trust

	mu         sync.Mutex
	young, old map[[sha256.Size]byte]verified
}

type verified struct {
	access.Identity
	expires time.Time
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func (ts *tokens) identify(token string, now time.Time) (access.Identity, *api.Error) {
	if token == "" {
		return access.Identity{}, errUnauthenticated.Errorf(`send a pass or credentials, as the header "Authorization: Bearer TOKEN"`)
	}
	key := sha256.Sum256([]byte(token))
	v, known := ts.recall(key)
	if !known {
		bearer, err := ts.trust.Verify(token, now)
		if err != nil && !errors.Is(err, access.ErrExpired) {
			return access.Identity{}, errUnauthenticated.Errorf("%v", err)
		}
		v = verified{bearer.Identity, bearer.Expires}
		ts.remember(key, v)
	}
	switch {
	case v.Role != access.Player && !now.Before(v.expires):
		return access.Identity{}, errUnauthenticated.Errorf("%v", access.ErrExpired)
	case !now.Before(v.expires.Add(model.PassGrace)): // until then, the gate decides
		return access.Identity{}, api.ErrPassExpired.Errorf("the pass has expired; send a new one")
	}
	return v.Identity, nil
}

func (ts *tokens) recall(key [sha256.Size]byte) (v verified, known bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if v, known = ts.young[key]; !known {
		v, known = ts.old[key]
	}
	return v, known
}

func (ts *tokens) remember(key [sha256.Size]byte, v verified) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.young == nil || len(ts.young) >= generation {
		ts.young, ts.old = map[[sha256.Size]byte]verified{}, ts.young
	}
	ts.young[key] = v
}
