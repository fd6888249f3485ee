package gate

import (
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/internal/subjects"
)

func TestEveryMessageThatAPlayerMaySendIsRewritten(t *testing.T) {
	for _, s := range subjects.All {
		if strings.Contains(s.Senders, "player") && s.Message != nil && vouchers[s.Message] == nil {
			t.Errorf("nothing vouches for %s", s.Pattern)
		}
	}
}
