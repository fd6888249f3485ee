package join_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/caucus/caucus/fleet/join"
)

func ExampleRoster() {
	roster, err := join.ParseRoster([]byte(`{"format": 1, "id": "m-1", "teams": [["ada"], ["bo"]], "secret": "s3cret"}`))
	if err != nil {
		log.Fatal(err)
	}
	bosToken := join.Token("s3cret", "m-1", "bo") // the registry gives bo this
	fmt.Println(roster.Admits("bo", bosToken), roster.Team("bo"))
	fmt.Println(roster.Admits("eve", bosToken), roster.Team("eve"))
	// Output:
	// true 1
	// false -1
}

func TestARosterOfANewerFormatIsRefused(t *testing.T) {
	if _, err := join.ParseRoster([]byte(`{"format": 2}`)); err == nil || !strings.Contains(err.Error(), "format is 2") {
		t.Errorf("got %v", err)
	}
}
