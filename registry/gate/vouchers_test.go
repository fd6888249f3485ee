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
