package access

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/pass"
)

// ClockSkew is how far ahead of the registry's clock a signer's may be.
const ClockSkew = time.Minute

// ErrExpired means that a token was good, but is no longer.
var ErrExpired = errors.New("the token has expired")

// ErrRevoked means that a token is among [Trust.Revoked].
var ErrRevoked = errors.New("the token is revoked")

// A Bearer is what a token says of whoever shows it.
type Bearer struct {
	Identity
	Expires time.Time
	Pass    pass.Pass // a player's
	Scope   Scope     // a game server's
}

// claims are a pass's, or with a role a service's, whose name is in "sub".
type claims struct {
	pass.Pass
	Role service `json:"role,omitempty"`
	Scope
	registered
}

// A service is a role other than a player's, or else empty. A backend's own "role" claim, whatever it holds, is none.
type service Role

func (s *service) UnmarshalJSON(data []byte) error {
	var role Role
	if json.Unmarshal(data, &role) == nil && role.isService() {
		*s = service(role)
	}
	return nil
}

func (r Role) isService() bool {
	_, known := permissions[r]
	return known && r != Player
}

// registered lies a level down, so that the pass's "sub" is the one in use.
type registered struct{ jwt.RegisteredClaims }

func (c *claims) bearer() (Bearer, error) {
	b := Bearer{Identity: Identity{Role(c.Role), strings.ToLower(c.Player)}}
	if c.ExpiresAt == nil || !slices.Contains(c.Audience, pass.Audience) {
		return b, fmt.Errorf(`the token needs an "exp", and an "aud" of %q`, pass.Audience)
	}
	b.Expires = c.ExpiresAt.Time
	if c.isPass() {
		b.Identity, b.Pass = OfPlayer(c.Player), c.Pass
		return b, c.Check()
	}
	if b.Role == Server {
		b.Scope = c.Scope
		return b, cmp.Or(b.check(), b.Scope.check())
	}
	return b, b.check()
}

func (c *claims) isPass() bool { return c.Role == "" }

// check returns what is wrong with the identity of a service.
func (id Identity) check() error {
	if !id.Role.isService() {
		return fmt.Errorf("the role must be backend, fleet, server, operator, viewer or gateway, not %.64q", id.Role)
	}
	if !api.ValidName(id.Name) {
		return errName(id.Name)
	}
	return nil
}

func errName(name string) error {
	return fmt.Errorf("%.64q is not a name: those are up to %d letters, digits, - and _", name, api.MaxName)
}

// Issue returns the credentials of a service, signed by the authority's key. A game server's are from [Scope.Issue].
func Issue(authority ed25519.PrivateKey, id Identity, life time.Duration) (string, error) {
	if id.Role == Server {
		return "", Scope{}.check()
	}
	return sign(authority, id, Scope{}, life)
}

func sign(key ed25519.PrivateKey, id Identity, scope Scope, life time.Duration) (string, error) {
	if err := id.check(); err != nil {
		return "", err
	}
	if life <= 0 {
		return "", errors.New("credentials must last more than no time")
	}
	return jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims{pass.Pass{Player: strings.ToLower(id.Name)}, service(id.Role), scope, registered{jwt.RegisteredClaims{
		ID: rand.Text(), Audience: jwt.ClaimStrings{pass.Audience}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(life)),
	}}}).SignedString(key)
}

// Read returns what a token says without verifying it, as only its own bearer should.
// A login's player is its subject, without any prefix.
func Read(token string) (Bearer, error) {
	if c, is := readLogin(token); is {
		return c.bearer()
	}
	var c claims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &c); err != nil {
		return Bearer{}, err
	}
	return c.bearer()
}

// Trust is whose signatures a registry accepts. A key that signs passes, and so
// lives on a backend, cannot make credentials, and nor can the registry's, but for game servers.
type Trust struct {
	Credentials []ed25519.PublicKey
	Passes      []ed25519.PublicKey
	Servers     []ed25519.PublicKey
	Revoked     []string         // credentials that are no longer accepted
	Hidden      []pass.HiddenKey // open passes' hidden claims; a gateway has none
}

var parser = jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithoutClaimsValidation(), jwt.WithStrictDecoding())

// Verify returns a token's bearer. With [ErrExpired], and no other error, the bearer is still true.
func (t Trust) Verify(token string, now time.Time) (Bearer, error) {
	if token == "" || len(token) > pass.MaxSize {
		return Bearer{}, fmt.Errorf("a token of 1 to %d bytes is required", pass.MaxSize)
	}
	var c claims
	_, err := parser.ParseWithClaims(token, &c, func(parsed *jwt.Token) (any, error) {
		if isLogin(parsed.Method, c.RegisteredClaims) {
			return nil, errors.New("it is a login") // so no key here need be tried
		}
		signers, set := t.Credentials, jwt.VerificationKeySet{}
		if c.isPass() {
			signers = t.Passes
		} else if Role(c.Role) == Server {
			signers = slices.Concat(t.Servers, t.Credentials)
		}
		for _, key := range signers {
			set.Keys = append(set.Keys, key)
		}
		return set, nil
	})
	if errors.Is(err, jwt.ErrTokenSignatureInvalid) && !c.isPass() {
		return Bearer{}, fmt.Errorf(`the token has the role %s, and is not signed by a key that may give it; a pass must leave that "role" out`, c.Role)
	} else if err != nil {
		return Bearer{}, err
	}
	b, err := c.bearer()
	if b.Pass.Sealed != "" {
		b.Pass.Hidden = b.Pass.Open(t.Hidden)
	}
	switch {
	case err != nil:
	case t.Revokes(token):
		err = ErrRevoked
	case c.NotBefore != nil && c.NotBefore.Sub(now) > ClockSkew:
		err = errors.New("the token is not valid yet")
	case c.isPass() && b.Expires.Sub(now) > pass.MaxLife+ClockSkew:
		err = fmt.Errorf("a pass may last at most %v", pass.MaxLife)
	case !now.Before(b.Expires):
		err = ErrExpired
	}
	return b, err
}

// Revokes reports whether a token is among those revoked. It goes by the signed text, as a signature can be spelled in several ways.
func (t Trust) Revokes(token string) bool {
	signed := token[:strings.LastIndexByte(token, '.')+1]
	return slices.ContainsFunc(t.Revoked, func(revoked string) bool { return strings.HasPrefix(revoked, signed) })
}
