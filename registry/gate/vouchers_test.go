package gate

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/subjects"
	"github.com/caucus/caucus/registry/pass"
)

func TestEveryMessageThatAPlayerMaySendIsRewritten(t *testing.T) {
	for _, s := range subjects.All {
		if strings.Contains(s.Senders, "player") && s.Message != nil && vouchers[s.Message] == nil {
			t.Errorf("nothing vouches for %s", s.Pattern)
		}
	}
}

func TestARenewalWithAPassCanEmptyAListAndTakeStrangersAgain(t *testing.T) {
	var r registration
	data, refusal := vouchers[reflect.TypeFor[api.Registration]()]([]byte(`{"avoid": [], "no_fill": false}`), "q", pass.Pass{Player: "ada"})
	if refusal != nil || json.Unmarshal(data, &r) != nil || r.Avoid == nil || r.NoFill == nil || r.Roles != nil {
		t.Errorf("it becomes %s, %v", data, refusal)
	}
}

func TestAPassStandsHoweverItOrTheRequestIsSpelt(t *testing.T) {
	signed := pass.Pass{Player: "ada", Version: "1\n", Queues: []string{"duel "}, Attributes: api.Attributes{"rank ": "iron"}}
	vouch := vouchers[reflect.TypeFor[api.Registration]()]
	got, err := vouch([]byte(`{"version": " 1", "pings": {"a": 1}, "attributes": {"Ｒank\u200b": "gold"}}`), "duel", signed)
	if err != nil || !strings.Contains(string(got), "iron") || strings.Contains(string(got), "gold") {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := vouch([]byte(`{"version": "1.0"}`), "duel", signed); err == nil || err.Field != "version" {
		t.Errorf("another version gives %v", err)
	}
}
