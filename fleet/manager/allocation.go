package manager

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const (
	// verdictsHoldFor is the age up to which a match is surely remembered.
	// After it, "release" may be said of a server that is full of players.
	verdictsHoldFor = api.OutcomeKept * 3 / 4
	// providerPatience bounds a call that the registry is not waiting for.
	providerPatience = 10 * time.Second
)

// A job is an allocation on its way to a verdict.
type job struct {
	api.Allocation
	token     string // for its server
	published time.Time
	// redelivered means that a manager before this one may have taken a server
	// for the match, and may even have confirmed it.
	redelivered bool
}

var errOtherHosts = errors.New("it is for another host")

func (l *link) check(a api.Allocation) error {
	switch {
	case a.Confirm == "" && a.Host != "":
		return errOtherHosts
	case a.Confirm == "":
		return errors.New("it asks for no confirmation: set managed = true for this datacenter in the registry's config")
	case a.ID == "" || !strings.HasPrefix(a.Confirm, string(api.Confirmations(l.Datacenter))+"."):
		return errors.New("it lacks a match id, or this datacenter's subject for confirmations")
	}
	return nil
}

// host finds the match a server, tells the registry, and obeys its verdict.
func (l *link) host(ctx context.Context, j job) {
	forgotten := j.published.Add(verdictsHoldFor)
	deadline := j.published.Add(time.Duration(j.ConfirmWithin * float64(time.Second)))
	if j.redelivered {
		// Too late or not, only a verdict tells whether its server is an orphan.
		deadline = time.Now().Add(providerPatience)
	}
	if now := time.Now(); now.After(deadline) || now.After(forgotten) {
		return
	}

	l.confirming.Store(j.ID, true)
	defer l.confirming.Delete(j.ID)
	confirmation, err := l.allocate(ctx, j, deadline)
	mayHoldServer := !errors.Is(err, ErrFull) && !errors.Is(err, ErrUnknownVersion)
	if !j.redelivered {
		forgotten = time.Now().Add(verdictsHoldFor) // however long the boot, the match cannot have begun yet
	}
	verdict, answered := l.confirm(ctx, j.Confirm, confirmation, forgotten)
	l.owesReport.Store(true)
	switch {
	case ctx.Err() != nil || !mayHoldServer:
	case !answered:
		l.complain("no verdict came, so the server keeps its match", "match", j.ID)
	case verdict.Keep:
		l.Log.Debug("hosting", "match", j.ID, "server", confirmation.Server)
	default:
		l.release(ctx, j.ID)
	}
}

func (l *link) allocate(ctx context.Context, j job, deadline time.Time) (api.Confirmation, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	j.Version, _ = ownVersion(l.Provider, j.Version)
	server, err := l.Provider.Allocate(ctx, join.Roster{
		Format: join.Format, Match: j.Match, Pings: j.Pings, Players: j.Players, Bots: j.Bots, Code: j.Code, Values: j.Values,
		Secret: rand.Text(), Token: j.token,
	})
	if err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) { // or else it is left to the next manager
			l.complain("refusing a match", "match", j.ID, "version", j.Version, "error", err)
		}
		return api.Confirmation{Match: j.ID, Refused: err.Error()}, err
	}
	return api.Confirmation{Match: j.ID, Server: server.ID, Address: server.Address, Secret: server.Secret, Password: server.Password}, nil
}

// confirm repeats a confirmation until it has a verdict, or none could be trusted.
func (l *link) confirm(ctx context.Context, subject string, c api.Confirmation, until time.Time) (_ api.Verdict, answered bool) {
	for ; ctx.Err() == nil && time.Now().Before(until); retry.Sleep(ctx, retryEvery) {
		verdict, err := ask[api.Verdict](ctx, l.conn, subject, c)
		if err == nil && verdict.Match != c.Match {
			err = errors.New("the reply is not a verdict on this match")
		}
		if err == nil {
			return verdict, time.Now().Before(until)
		}
		if ctx.Err() == nil {
			l.complain("repeating a confirmation", "match", c.Match, "error", err)
		}
	}
	return api.Verdict{}, false
}

func (l *link) release(ctx context.Context, match string) (released bool) {
	ctx, cancel := context.WithTimeout(ctx, providerPatience)
	defer cancel()
	err := l.Provider.Release(ctx, match)
	if err != nil {
		l.complain("could not release a server", "match", match, "error", err)
	}
	return err == nil
}
