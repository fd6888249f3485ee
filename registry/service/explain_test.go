package service_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/service"
)

const explainedShards = `
datacenter = [{name = "west"}]
queue = [{name = "a", shard = "one"}, {name = "b", shard = "two"}, {name = "empty", shard = "two"}]`

func TestExplainAsksEveryShard(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, explainedShards).URL)
	register(t, c, "a", player("ada"))
	register(t, c, "b", player("ada"))

	for inquiry, want := range map[api.Inquiry][]string{{ID: "ada"}: {"a", "b"}, {Queue: "B"}: {"b"}} {
		var queues []string
		for _, x := range persist(t, func(ctx context.Context) (api.Explanations, error) { return c.Explain(ctx, inquiry) }).Explanations {
			queues = append(queues, x.Queue)
		}
		if !slices.Equal(queues, want) {
			t.Errorf("%+v is explained in %q, not %q", inquiry, queues, want)
		}
	}
	for inquiry, want := range map[api.Inquiry]api.Code{
		{ID: "bo"}:                     api.ErrUnknownTicket,
		{Queue: "empty"}:               api.ErrUnknownTicket,
		{Queue: "c"}:                   api.ErrUnknownQueue,
		{}:                             api.ErrBadRequest,
		{ID: "ada", Queue: "a"}:        api.ErrBadRequest,
		{ID: strings.Repeat("x", 129)}: api.ErrBadRequest,
	} {
		if _, err := c.Explain(t.Context(), inquiry); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %s", inquiry, err, want)
		}
	}
}

func TestExplainAdmitsThatAShardIsAway(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, startWith(t, explainedShards, service.Options{Shards: []string{"one"}}).URL)
	register(t, c, "a", player("ada"))

	all := persist(t, func(ctx context.Context) (api.Explanations, error) { return c.Explain(ctx, api.Inquiry{ID: "ada"}) })
	if len(all.Explanations) != 1 || !slices.Equal(all.Unanswered, []string{"two"}) {
		t.Errorf("got %+v", all)
	}
	if _, err := c.Explain(t.Context(), api.Inquiry{ID: "bo"}); !errors.Is(err, api.ErrBusy) {
		t.Errorf("a player who may be in shard two: %v", err)
	}
}
