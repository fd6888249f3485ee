package gate

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// relay passes on a JetStream request, which is then answered directly.
func (g *Gate) relay(r request) {
	if mayRelay(r.from, r.asks, r.Data) {
		g.publish(r.asks, r.Reply, r.Data)
		return
	}
	g.count(api.ErrForbidden)
	g.publish(r.Reply, "", encode(struct {
		Error jetstream.APIError `json:"error"`
	}{jetstream.APIError{Code: http.StatusForbidden, Description: "forbidden to " + r.from.String()}}))
}

// mayRelay allows what it takes to keep a pull consumer of one's own on the allocations.
func mayRelay(from access.Identity, subject string, body []byte) bool {
	if rest, ok := strings.CutPrefix(subject, "$JS.ACK."); ok {
		// The stream and the consumer come before five numbers. In the longer
		// form a domain and an account come first.
		const short, long = 7, 9
		tokens := strings.Split(rest, ".")
		if len(tokens) >= long {
			tokens = tokens[2:]
		}
		return len(tokens) >= short && tokens[0] == api.AllocationStream && owns(from, tokens[1])
	}
	operation, target, _ := strings.Cut(subject, "."+api.AllocationStream+".")
	consumer, filter, filtered := strings.Cut(target, ".")
	switch operation {
	case "$JS.API.CONSUMER.INFO", "$JS.API.CONSUMER.DELETE", "$JS.API.CONSUMER.MSG.NEXT":
		return !filtered && owns(from, consumer)
	case "$JS.API.CONSUMER.CREATE":
		datacenter, ok := strings.CutPrefix(filter, string(api.Allocations)+".")
		return ok && from.MayConsume(consumer, datacenter) && onlyPulls(body, consumer, filter)
	default:
		return false
	}
}

func owns(id access.Identity, consumer string) bool {
	_, datacenter, _ := strings.Cut(consumer, "@")
	return id.MayConsume(consumer, cmp.Or(datacenter, "*")) || id.MayConsume(consumer, id.Name)
}

// onlyPulls refuses a consumer that is not as its subject says, or that pushes:
// that would publish wherever its maker chose.
func onlyPulls(body []byte, consumer, filter string) bool {
	var request struct {
		Config struct {
			Name           string   `json:"name"`
			Durable        string   `json:"durable_name"`
			FilterSubject  string   `json:"filter_subject"`
			FilterSubjects []string `json:"filter_subjects"`
			DeliverSubject string   `json:"deliver_subject"`
		} `json:"config"`
	}
	if json.Unmarshal(body, &request) != nil {
		return false
	}
	c := request.Config
	return c.Durable == consumer && cmp.Or(c.Name, consumer) == consumer &&
		c.FilterSubject == filter && len(c.FilterSubjects) == 0 && c.DeliverSubject == ""
}
