package api_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasAWholeExampleOfEachReply(t *testing.T) {
	i, shown := newInspector(t), map[string]bool{"": true}
	section := regexp.MustCompile("(?s)## \\[\\w+\\]\\(\\.\\./schemas/([\\w-]+)\\.json\\).*?```json\n(.*?)```")
	for _, found := range section.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/replies.md"))), -1) {
		schema := found[1]
		for examples := json.NewDecoder(strings.NewReader(found[2])); examples.More(); shown[schema] = true {
			var example json.RawMessage
			if err := examples.Decode(&example); err != nil {
				t.Fatalf("%s: %v", schema, err)
			}
			if err := i.validate(schema, example); err != nil {
				t.Errorf("%s: %v", schema, err)
			}
		}
	}
	for _, r := range i.routes {
		if !shown[r.reply] {
			t.Errorf("docs/replies.md has no example of %s, the reply to %s", r.reply, r.subject)
		}
	}
}
