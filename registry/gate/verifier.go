package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/login"
	"github.com/caucus/caucus/registry/pass"
)

// A Verifier checks each token's signature once, since that costs more than the rest
// of a request. A process has one, which its gate and its gateway share.
type Verifier struct {
	Logins *login.Keyring

	known   atomic.Pointer[knownTokens]
	checked atomic.Int64
}

// NewVerifier returns one that has seen no token.
func NewVerifier(trust access.Trust) *Verifier {
	v := new(Verifier)
	v.Logins = login.NewKeyring(v.forget)
	v.Retrust(trust)
	return v
}

// Retrust changes whose tokens are good, from the next request on. NATS connections that are open stay so.
func (v *Verifier) Retrust(trust access.Trust) { v.known.Store(&knownTokens{trust: trust}) }

func (v *Verifier) forget() {
	old := v.known.Load()
	v.known.CompareAndSwap(old, &knownTokens{trust: old.trust}) // or else Retrust has just done as much
}

// Checked returns how many signatures it has checked.
func (v *Verifier) Checked() int64 { return v.checked.Load() }

// Verify is [access.Trust.Verify], or for a login [login.Keyring.Verify]. It never waits. The bearer is shared, and must not be changed.
func (v *Verifier) Verify(token string, now time.Time) (*access.Bearer, error) {
	known, key := v.known.Load(), sha256.Sum256([]byte(token))
	bearer := known.recall(key, len(token))
	if bearer == nil {
		v.checked.Add(1)
		b, err := v.check(known.trust, token, now)
		if err != nil && !errors.Is(err, access.ErrExpired) {
			return nil, err
		}
		bearer = &b
		known.remember(key, bearer, len(token))
	}
	if !now.Before(bearer.Expires) {
		return bearer, access.ErrExpired
	}
	return bearer, nil
}

func (v *Verifier) check(trust access.Trust, token string, now time.Time) (access.Bearer, error) {
	// No login passes for one of Caucus's own tokens, so a good one of those is read only once.
	switch bearer, err := trust.Verify(token, now); {
	case err == nil || len(token) > pass.MaxSize || !access.IsLogin(token):
		return bearer, err
	case trust.Revokes(token):
		return access.Bearer{}, access.ErrRevoked
	}
	return v.Logins.Verify(token, now)
}

// Await is Verify for a caller that holds nobody else up, and so can wait a moment for a login's new key.
func (v *Verifier) Await(ctx context.Context, token string, now time.Time) (bearer *access.Bearer, err error) {
	verify := func() error { bearer, err = v.Verify(token, now); return err }
	if errors.Is(verify(), login.ErrUnknownKey) {
		v.Logins.Await(ctx, verify)
	}
	return bearer, err
}

// knownTokens are those that one trust has lately found good. Forgetting one costs only a check.
type knownTokens struct {
	trust access.Trust

	mu         sync.Mutex
	young, old map[[sha256.Size]byte]*access.Bearer
	bytes      int // of young
}

// tokenBytes is the most memory in a generation, which is about 70,000 plain passes.
const tokenBytes = 64 << 20

func (k *knownTokens) recall(key [sha256.Size]byte, length int) *access.Bearer {
	k.mu.Lock()
	young, old := k.young[key], k.old[key]
	k.mu.Unlock()
	if young != nil {
		return young
	}
	if old != nil {
		k.remember(key, old, length)
	}
	return old
}

func (k *knownTokens) remember(key [sha256.Size]byte, bearer *access.Bearer, length int) {
	const overhead, perByte = 256, 3 // an estimate of what a token takes once it is decoded
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.young == nil || k.bytes >= tokenBytes {
		k.young, k.old, k.bytes = map[[sha256.Size]byte]*access.Bearer{}, k.young, 0
	}
	k.young[key], k.bytes = bearer, k.bytes+overhead+perByte*length
}
