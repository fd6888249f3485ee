package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

// watchReplicas finds the nodes whose copies of a stream are behind, twice in a row.
// Only a process on such a node is unready: were all, one lost node would be an outage.
func (s *Service) watchReplicas(ctx context.Context) {
	var before map[string][]string
	for pause := time.Duration(0); retry.Sleep(ctx, pause); {
		behind, complete := s.replicasBehind(ctx)
		var found []api.Problem
		for node, streams := range behind {
			if before[node] != nil {
				text := "it is down or behind with " + streams[0]
				if len(streams) > 1 {
					text += fmt.Sprintf(" and %d more", len(streams)-1)
				}
				found = append(found, api.Problem{Kind: replicaBehind, Where: node, Text: text + ", so stop no other node"})
			}
		}
		s.problems.replace(replicaBehind, found)
		if complete && behind[s.node()] == nil {
			s.caughtUp.Store(true)
		}
		before, pause = behind, replicasEvery
		if !s.caughtUp.Load() {
			pause = reportEvery
		}
	}
}

// replicasBehind returns streams by node, and whether every stream that exists could be asked.
func (s *Service) replicasBehind(ctx context.Context) (behind map[string][]string, complete bool) {
	if s.conn.ConnectedClusterName() == "" {
		return nil, s.conn.IsConnected()
	}
	behind, complete = map[string][]string{}, true
	for _, need := range s.needs() {
		name := need.Stream
		asking, cancel := context.WithTimeout(ctx, storeTimeout)
		stream, err := s.js.Stream(asking, name)
		cancel()
		if err != nil || stream.CachedInfo().Cluster == nil {
			complete = complete && (err == nil || errors.Is(err, jetstream.ErrStreamNotFound))
			continue
		}
		for _, replica := range stream.CachedInfo().Cluster.Replicas {
			// Under load, a healthy replica is always a few entries behind.
			const fewEntries = 100
			if !replica.Current && (replica.Offline || replica.Active == 0 || replica.Active > replicasEvery || replica.Lag > fewEntries) {
				behind["node "+replica.Name] = append(behind["node "+replica.Name], name)
			}
		}
	}
	return behind, complete
}
