package pass_test

import (
	"crypto/ed25519"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/pass"
)

func ExamplePass_Sign() {
	_, key, _ := ed25519.GenerateKey(nil) // a backend has it from pass.ReadKey("pass.key")

	party := []pass.Member{{Player: "ada", Skill: new(1520.0)}, {Player: "bo", Skill: new(1480.0)}}
	token, err := pass.Pass{Player: "bo", Party: party, Ticket: "lobby-8f3a"}.Sign(key, 10*time.Minute)
	if err != nil {
		log.Fatal(err)
	}

	bearer, _ := access.Read(token)
	for _, member := range bearer.Pass.Members() {
		fmt.Println(member.Player, *member.Skill)
	}
	// Output:
	// bo 1480
	// ada 1520
}

func TestAPassThatWouldBeRefusedIsNotSigned(t *testing.T) {
	_, key, _ := ed25519.GenerateKey(nil)
	crowd := func(size, idLength int) (party []pass.Member) {
		for i := range size {
			party = append(party, pass.Member{Player: fmt.Sprintf("%0*d", idLength, i)})
		}
		return party
	}
	for want, p := range map[string]pass.Pass{
		"1 to 128 bytes":     {},
		"must be JSON":       {Player: "ada", Data: []byte("{")},
		"twice":              {Player: "ada", Party: []pass.Member{{Player: "bo"}, {Player: "bo"}}},
		"is blank":           {Player: "ada", Version: " \n"},
		"skill":              {Player: "ada", Skill: new(math.NaN())},
		"not a queue's name": {Player: "ada", Queues: []string{"*"}},
		"more than 200":      {Player: "ada", Party: crowd(200, 3)},
		"the limit is 16384": {Player: "ada", Party: crowd(100, 128)},
	} {
		if _, err := p.Sign(key, time.Minute); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
