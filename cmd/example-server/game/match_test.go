package game

import (
	"encoding/json"
	"net"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
)

var duel = join.Roster{Match: api.Match{ID: "m", Teams: [][]string{{"ada"}, {"bo"}}}, Secret: "s3cret"}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// connect says hello, and returns a function that requires the next events.
func connect(t *testing.T, address net.Addr, player, tokenOf string) (expect func(...string)) {
	conn, err := net.Dial("tcp", address.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	_ = json.NewEncoder(conn).Encode(hello{player, join.Token(duel.Secret, duel.ID, tokenOf)})
	events := json.NewDecoder(conn)
	return func(wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			var got event
			if err := events.Decode(&got); err != nil || got.Event != want {
				t.Fatalf("%s got %+v, %v; want %s", player, got, err, want)
			}
		}
	}
}

func TestTheMatchStartsWhenAllItsPlayersHaveShownTheirTokens(t *testing.T) {
	listener := listen(t)
	go Play(listener, duel, Rules{Patience: time.Hour})

	connect(t, listener.Addr(), "bo", "ada")("refused")
	connect(t, listener.Addr(), "ada", "ada")("welcome")
	adaAgain := connect(t, listener.Addr(), "ada", "ada")
	adaAgain("welcome")
	connect(t, listener.Addr(), "bo", "bo")("welcome", "start", "end")
	adaAgain("start", "end")
}

func TestAMatchThatNobodyJoinsEnds(t *testing.T) {
	listener, ended := listen(t), make(chan struct{})
	go func() { Play(listener, duel, Rules{Patience: time.Millisecond, Length: time.Hour}); close(ended) }()
	select {
	case <-ended:
	case <-time.After(30 * time.Second):
		t.Error("it is still waiting")
	}
}
