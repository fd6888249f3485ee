package load

import (
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/api"
)

func TestTheAuditFindsEachBrokenPromise(t *testing.T) {
	matched := func(id string) string { return `{"state":"matched","match":{"id":"` + id + `"}}` }
	for says, c := range map[string]struct{ replies, allocations []string }{
		"":                   {[]string{`{"state":"queued"}`, matched("m1"), matched("m1")}, []string{"m1", "m1"}},
		"never heard to end": {[]string{`{"state":"queued"}`}, nil},
		"ended twice":        {[]string{`{"state":"cancelled"}`, matched("m1")}, []string{"m1"}},
		"no fleet was told":  {[]string{matched("m1")}, nil},
		"in two matches":     {[]string{matched("m2")}, []string{"m1", "m2"}},
		"was not told":       {[]string{`{"error":{"code":"busy"}}`}, []string{"m1"}},
		"was refused":        {[]string{`{"error":{"code":"unknown_queue"}}`}, nil},
	} {
		a := audit{run: "run"}
		ticket := a.issue()
		for _, reply := range c.replies {
			a.told(ticket, []byte(reply))
		}
		for _, id := range c.allocations {
			a.allotted(api.Allocation{Match: api.Match{ID: id, Teams: [][]string{{playerID("run", ticket), "someone else"}}}})
		}
		if err := a.check(); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
