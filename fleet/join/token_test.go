package join_test

import (
	"fmt"
	"testing"

	"github.com/caucus/caucus/fleet/join"
)

// The same as: printf 'm-1\nada' | openssl dgst -sha256 -hmac s3cret
func ExampleToken() {
	fmt.Println(join.Token("s3cret", "m-1", "ada"))
	// Output: b49a7c4e3a808d5aeafe5cb893c8853ad48e8fc9a0bcfd4ba7ac5ec15065db0a
}

func TestATokenOpensOneMatchToOnePlayer(t *testing.T) {
	token := join.Token("s3cret", "m-1", "ada")
	if !join.Verify("s3cret", "m-1", "ada", token) {
		t.Error("the right token was turned away")
	}
	for name, c := range map[string]struct{ secret, match, player, token string }{
		"another player": {"s3cret", "m-1", "bo", token},
		"another match":  {"s3cret", "m-2", "ada", token},
		"another secret": {"other", "m-1", "ada", token},
		"shifted ids":    {"s3cret", "m-1a", "da", token},
		"half a token":   {"s3cret", "m-1", "ada", token[:32]},
		"no token":       {"s3cret", "m-1", "ada", ""},
		"no secret":      {"", "m-1", "ada", join.Token("", "m-1", "ada")},
	} {
		if join.Verify(c.secret, c.match, c.player, c.token) {
			t.Errorf("%s was let in", name)
		}
	}
}
