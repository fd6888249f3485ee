package client_test

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

const duels = `
datacenter = [{name = "west"}]
queue = [{name = "duel", team_size = 1}, {name = "brief", lease = "1s", timeout = "2500ms"}]
limits = {tickets = 2}
`

func lone(id string) api.Registration {
	return api.Registration{Player: id, Version: "1", Pings: map[string]float64{"west": 20}}
}

type result struct {
	match *client.Match
	err   error
}

// search returns once the ticket is queued.
func search(ctx context.Context, c *client.Client, queue string, r api.Registration) (api.Ticket, <-chan result) {
	queued, done := make(chan api.Ticket, 100), make(chan result, 1)
	go func() {
		match, err := c.Find(ctx, queue, r, client.OnQueued(func(t api.Ticket) { queued <- t }))
		done <- result{match, err}
		close(queued)
	}()
	return <-queued, done
}

func TestFindKeepsItsLeaseUntilTheTimeout(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, duels).URL)
	_, err := c.Find(t.Context(), "brief", lone("ada"))
	if unmatched, ok := errors.AsType[*client.Unmatched](err); !ok || unmatched.State != api.Expired || !strings.Contains(unmatched.Reason, "no match within") {
		t.Errorf("got %v", err)
	}
}

func TestACancelledContextCancelsTheTicket(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, duels).URL)
	ctx, cancel := context.WithCancel(t.Context())
	ticket, done := search(ctx, c, "duel", lone("ada"))
	cancel()
	if r := <-done; !errors.Is(r.err, context.Canceled) {
		t.Fatalf("Find returned %+v", r)
	}
	again := lone("ada")
	again.Ticket = ticket.ID
	if ticket, err := c.Register(t.Context(), "duel", again); ticket.State != api.Cancelled {
		t.Errorf("the ticket is %+v, %v", ticket, err)
	}
}

func TestFindWaitsOutAnAbsentRegistryAndThenABusyOne(t *testing.T) {
	t.Parallel()
	url := registrytest.NATS(t)
	c, done := registrytest.Client(t, url), make(chan error)
	for _, id := range []string{"ada", "bo"} {
		go func() {
			_, err := c.Find(t.Context(), "brief", lone(id))
			done <- err
		}()
	}
	registrytest.Join(t, url, duels)
	registrytest.Eventually(t, "the shard is full", func() bool {
		s, err := c.Status(t.Context())
		return err == nil && len(s.Queues) == 2 && s.Queues[1].Waiting == 2
	})

	_, first := search(t.Context(), c, "duel", lone("cy"))
	if match, err := c.Find(t.Context(), "duel", lone("di")); err != nil || match.ID != (<-first).match.ID {
		t.Errorf("once there was room: %+v, %v", match, err)
	}
	<-done
	<-done
}

func TestARestartedGameTakesOverItsTicket(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, duels).URL)
	before, err := c.Register(t.Context(), "duel", lone("ada"))
	if err != nil {
		t.Fatal(err)
	}
	patched := lone("ada")
	patched.Version = "2"
	if _, err := c.Find(t.Context(), "duel", patched); !errors.Is(err, api.ErrAlreadyQueued) {
		t.Errorf("with another version: %v", err)
	}
	if after, _ := search(t.Context(), c, "duel", lone("ada")); after.ID != before.ID {
		t.Errorf("the ticket was %s, and is %s", before.ID, after.ID)
	}
}

func TestARefusalEndsASearch(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, duels).URL)
	for queue, want := range map[string]error{"chess": api.ErrUnknownQueue, "duel >": api.ErrUnknownQueue, "duel": api.ErrBadRequest} {
		if _, err := c.Find(t.Context(), queue, api.Registration{}); !errors.Is(err, want) {
			t.Errorf("queue %q gives %v, want %v", queue, err, want)
		}
	}
}

func TestASubscriberGoesOnFromWhereItFailed(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, duels).URL)
	for _, id := range []string{"ada", "bo", "cy", "di"} {
		if _, err := c.Register(t.Context(), "duel", lone(id)); err != nil {
			t.Fatal(err)
		}
	}
	var heard []string
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := c.Allocations(ctx, "*", "fleet", func(a api.Allocation) error {
			first := min(a.Teams[0][0], a.Teams[1][0])
			if heard = append(heard, first); first == "cy" {
				return io.EOF
			}
			return nil
		})
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	if got := strings.Join(heard, " "); got != "ada cy cy" {
		t.Errorf("heard of the matches of %s", got)
	}
}

func TestAGameDoesNotCompileTheServer(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if deps := string(out); err != nil || !strings.Contains(deps, "nats.go") || strings.Contains(deps, "nats-server") || strings.Contains(deps, "prometheus") {
		t.Errorf("the client depends on:\n%s%v", out, err)
	}
}

func TestFindDoesNotSendAPlayerToASeatThatIsGone(t *testing.T) {
	t.Parallel()
	c := registrytest.Client(t, registrytest.Start(t, `datacenter = [{name = "west"}]
queue = [{name = "plaza", mode = "drop-in"}]`).URL)
	ada := api.Registration{Ticket: "t", Version: "1", Player: "ada", Pings: map[string]float64{"west": 9}}
	if _, err := c.Find(t.Context(), "plaza", ada); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Cancel(t.Context(), "plaza", api.Cancellation{Ticket: "t"}); err != nil {
		t.Fatal(err)
	}
	_, err := c.Find(t.Context(), "plaza", ada)
	if gone, ok := errors.AsType[*client.Unmatched](err); !ok || gone.Reason == "" {
		t.Errorf("got %v", err)
	}
}
