package agones_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/caucus/caucus/fleet/agones"
)

func FuzzWebhook(f *testing.F) {
	f.Add(`{"request": {"uid": "u", "name": "next", "namespace": "games", "labels": {"caucus/version": "2"}, "status": {"replicas": 3, "readyReplicas": 1, "allocatedReplicas": 1}}}`)
	config := newCluster(f).config
	config.Adopt = true
	f.Fuzz(func(t *testing.T, review string) {
		p, reply := must(agones.New(config)), httptest.NewRecorder()
		p.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(review)))
		servers := p.Servers()
		if reply.Code != http.StatusOK {
			if len(servers) > 0 {
				t.Errorf("it was refused, and yet gave %+v", servers)
			}
			return
		}
		var answer struct{ Response struct{ Replicas int } }
		if err := json.Unmarshal(reply.Body.Bytes(), &answer); err != nil || len(servers) != 1 || answer.Response.Replicas < servers[0].Busy {
			t.Errorf("with %+v, it answered %s", servers, reply.Body)
		}
	})
}
