package agones

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
)

// What a game server finds on its GameServer through the Agones SDK.
const (
	// MatchLabel holds the match id, or a digest of one that is no legal label.
	MatchLabel = "caucus/match"
	// RosterAnnotation holds the JSON that [join.ParseRoster] reads.
	RosterAnnotation = "caucus/roster"
	// ReleasedAnnotation holds the id of a match that was called off. The
	// allocator cannot free a server, so the server must see this and shut down.
	ReleasedAnnotation = "caucus/released"
)

const fleetLabel = "agones.dev/fleet"

var labelValue = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)

// Allocate implements [manager.Provider].
//
// Agones has no idempotency key. Instead each call first selects the server
// that already bears the match's label, and writes the very same roster again.
func (p *Provider) Allocate(ctx context.Context, roster join.Roster) (manager.Server, error) {
	name, known := p.config.Fleets[roster.Version]
	if !known {
		return manager.Server{}, manager.ErrUnknownVersion
	}
	roster.Secret = p.allocator.secretFor(roster.ID)
	annotation, err := json.Marshal(roster)
	if err != nil {
		return manager.Server{}, err
	}
	held := holder(roster.ID)
	got, err := p.allocator.allocate(ctx, request{
		Namespace: p.config.Namespace,
		Selectors: []selector{held, {Labels: map[string]string{fleetLabel: name}, State: "READY"}},
		Metadata:  metadata{Labels: held.Labels, Annotations: map[string]string{RosterAnnotation: string(annotation)}},
	})
	if errors.Is(err, manager.ErrFull) {
		p.update(roster.Version, func(f *fleet) { f.servers.Ready = 0 })
		return manager.Server{}, err
	} else if err != nil {
		// The details name hosts inside the cluster, which are not for players.
		p.log.Warn("the allocator failed", "match", roster.ID, "error", err)
		return manager.Server{}, errors.New("the Agones allocator failed")
	}
	p.update(roster.Version, func(f *fleet) {
		if f.servers.Ready > 0 {
			f.servers.Ready--
			f.servers.Busy++
		}
	})

	for _, port := range got.Ports {
		if p.config.Port == "" || p.config.Port == port.Name {
			address := net.JoinHostPort(got.Address, strconv.Itoa(port.Port))
			return manager.Server{ID: got.Name, Address: address, Secret: roster.Secret}, nil
		}
	}
	return manager.Server{}, fmt.Errorf("the game server has no port named %q", p.config.Port)
}

// Release implements [manager.Provider], by setting [ReleasedAnnotation].
func (p *Provider) Release(ctx context.Context, match string) error {
	_, err := p.allocator.allocate(ctx, request{
		Namespace: p.config.Namespace,
		Selectors: []selector{holder(match)},
		Metadata:  metadata{Annotations: map[string]string{ReleasedAnnotation: match}},
	})
	if errors.Is(err, manager.ErrFull) {
		return nil
	}
	return err
}

// holder selects the server that has a match.
func holder(match string) selector {
	if !labelValue.MatchString(match) {
		match = fmt.Sprintf("%.16x", sha256.Sum256([]byte(match)))
	}
	return selector{Labels: map[string]string{MatchLabel: match}, State: "ALLOCATED"}
}
