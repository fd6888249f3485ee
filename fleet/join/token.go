// Package join is what a game server needs to let the right players in: the
// roster of its match, and the check of a player's token.
//
// It needs no other module, and never calls the registry.
package join

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// Token returns the proof that player belongs in a match: the HMAC-SHA256, in
// lower-case hex, of the match id, a line feed and the player id, keyed with
// the bytes of the match's secret. No match id holds a line feed, so no two
// pairs of ids sign the same text.
func Token(secret, matchID, player string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(matchID + "\n" + player))
	return hex.EncodeToString(mac.Sum(nil))
}

// Verify reports whether token is the player's for that match. Anyone can sign
// with an empty secret, so it verifies nothing.
func Verify(secret, matchID, player, token string) bool {
	return secret != "" && hmac.Equal([]byte(token), []byte(Token(secret, matchID, player)))
}
