package agones

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// What a game server finds on its GameServer through the Agones SDK.
const (
	// MatchLabel holds the match id, or a digest of one that is no legal label.
	MatchLabel = "caucus/match"
	// RosterAnnotation holds the JSON that [join.ParseRoster] reads.
	RosterAnnotation = "caucus/roster"
	// ReleasedAnnotation holds the id of a match that was called off or stopped. The allocator cannot
	// free a server, so without [Config.Kubernetes] the server must see this and shut down.
	ReleasedAnnotation = "caucus/released"
	// KeyLabel, which a Fleet's template sets, names the file of [Config.RosterKeys]
	// that the server also has, and passes to [join.Roster.WithKey].
	KeyLabel = "caucus/key"
)

const (
	fleetLabel   = "agones.dev/fleet"
	managerLabel = "caucus/manager"
	// callLabel is new in each call to the allocator. So it tells apart two servers
	// that bear one match's label, as they do when a retry overtakes a slow call.
	callLabel = "caucus/call"
)

var labelValue = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)

// errAllocator stands for errors that name hosts inside the cluster, which are not for players.
var errAllocator = errors.New("the Agones allocator failed")

// Allocate implements [manager.Provider].
//
// Agones has no idempotency key. Instead each call first selects the server
// that already bears the match's label, and writes the very same roster again.
func (p *Provider) Allocate(ctx context.Context, roster join.Roster) (manager.Server, error) {
	if p.config.Outbox.Has(roster.ID) {
		return manager.Server{}, manager.ErrEnded
	}
	// The manager before this one may have written the roster, with a secret from a key
	// that has since been rotated. While its matches can still come again, look before writing.
	if time.Since(p.started) < api.OutcomeKept {
		got, err := p.call(ctx, roster.ID, request{Selectors: []selector{holder(roster.ID)}})
		if err != nil && !errors.Is(err, manager.ErrFull) {
			return manager.Server{}, err
		}
		if written, err := join.ParseRoster([]byte(got.Metadata.Annotations[RosterAnnotation])); err == nil {
			return p.serverOf(got, written)
		}
	}
	f := p.fleets.running(roster.Version)
	if f == nil {
		return manager.Server{}, manager.ErrUnknownVersion
	}
	return p.take(ctx, f, roster)
}

// take gives the roster to a ready server of the fleet.
func (p *Provider) take(ctx context.Context, f *fleet, roster join.Roster) (manager.Server, error) {
	roster.Secret = p.allocator.secretFor(roster.ID)
	annotation, err := json.Marshal(roster)
	if err != nil {
		return manager.Server{}, err
	}
	done, err := f.awaitTurn(ctx)
	if err != nil {
		return manager.Server{}, err
	}
	defer done()

	labels := map[string]string{MatchLabel: asLabel(roster.ID), managerLabel: asLabel(p.config.Manager)}
	got, err := p.call(ctx, roster.ID, request{
		Selectors: []selector{holder(roster.ID), {Labels: map[string]string{fleetLabel: f.name}, State: "READY"}},
		Metadata:  metadata{Labels: labels, Annotations: map[string]string{RosterAnnotation: string(annotation)}},
	})
	if errors.Is(err, manager.ErrFull) {
		f.foundEmpty()
	}
	if err != nil {
		return manager.Server{}, err
	}
	server, err := p.serverOf(got, roster)
	if f.took(err == nil) && got.Metadata.Labels[KeyLabel] == "" {
		p.log.Warn("the secrets of this fleet's matches are in the allocator's log: give it a roster key", "fleet", f.name)
	}
	return server, err
}

// call asks the allocator for a server of the match, and remembers which one it gave.
func (p *Provider) call(ctx context.Context, match string, r request) (response, error) {
	got, err := p.allocator.allocate(ctx, r)
	switch {
	case err == nil:
		p.health.tried(nil)
		p.calls.Store(match, got.call)
		time.AfterFunc(2*api.OutcomeKept, func() { p.calls.CompareAndDelete(match, got.call) })
	case !errors.Is(err, manager.ErrFull):
		p.health.tried(err)
		p.log.Warn("the allocator failed", "match", match, "error", err)
		err = errAllocator
	}
	return got, err
}

// Release implements [manager.Provider], by setting [ReleasedAnnotation] and then deleting the GameServer.
//
// If Allocate was given a server, only that one is released: another with the
// match's label may be the one that its players are on.
func (p *Provider) Release(ctx context.Context, match string) error {
	held := holder(match)
	if call, ok := p.calls.Load(match); ok {
		held.Labels[callLabel] = call.(string)
	}
	got, err := p.allocator.allocate(ctx, request{
		Selectors: []selector{held},
		Metadata:  metadata{Annotations: map[string]string{ReleasedAnnotation: match}},
	})
	if errors.Is(err, manager.ErrFull) {
		return nil
	} else if err != nil || p.cluster == nil {
		return err
	}
	p.calls.CompareAndSwap(match, held.Labels[callLabel], got.call) // by which it is found again, if this fails
	err = p.cluster.remove(ctx, got.Name)
	if refusedWith(err) == http.StatusForbidden {
		p.log.Warn("a server could only be asked to stop", "server", got.Name, "error", err)
		return nil
	}
	return err
}

// holder selects the server that has a match.
func holder(match string) selector {
	return selector{Labels: map[string]string{MatchLabel: asLabel(match)}, State: "ALLOCATED"}
}

// asLabel returns a name, or its digest if it is no legal label.
func asLabel(name string) string {
	if labelValue.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))
}
