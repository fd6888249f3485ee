package access

import (
	"errors"
	"slices"

	"github.com/golang-jwt/jwt/v5"

	"github.com/caucus/caucus/registry/pass"
)

// IsLogin reports whether a token is from an identity provider, and so can only ever be a player's.
// Such a token names its issuer, and lacks either the algorithm or the audience of Caucus's own.
func IsLogin(token string) bool {
	_, is := readLogin(token)
	return is
}

// LoginPlayer returns the id of a login's player. The prefix is that of its issuer in the config, or "".
func LoginPlayer(prefix, subject string) string {
	if prefix == "" {
		return subject
	}
	return prefix + ":" + subject
}

// loginClaims leave out all that means something else in a pass.
type loginClaims struct{ jwt.RegisteredClaims }

func readLogin(token string) (c loginClaims, is bool) {
	parsed, _, err := jwt.NewParser().ParseUnverified(token, &c)
	return c, err == nil && isLogin(parsed.Method, c.RegisteredClaims)
}

func isLogin(method jwt.SigningMethod, c jwt.RegisteredClaims) bool {
	return c.Issuer != "" && (method != jwt.SigningMethodEdDSA || !slices.Contains(c.Audience, pass.Audience))
}

func (c loginClaims) bearer() (Bearer, error) {
	if c.Subject == "" || c.ExpiresAt == nil {
		return Bearer{}, errors.New(`a login needs a "sub" and an "exp"`)
	}
	return Bearer{Identity: OfPlayer(c.Subject), Expires: c.ExpiresAt.Time, Pass: pass.Pass{Player: c.Subject}}, nil
}
