package backup

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
)

// A cluster calls a restore done when one replica has it, unflushed. The others then fetch and
// flush it, and may pass for current before they have begun. But a consumer is made on a
// replica picked at random, and says what is there.

// awaitReplicas returns once a restored stream is on most of its replicas, and on all that are up.
func awaitReplicas(ctx context.Context, js jetstream.JetStream, d description) error {
	const slowestPerSecond = 1 << 20 // bytes
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(d.State.Bytes/slowestPerSecond)*time.Second)
	defer cancel()
	for has := map[string]bool{}; d.Config.Replicas > 1; {
		done, err := probeReplica(ctx, js, d, has)
		if done {
			break
		}
		if !retry.Sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("its replicas have not caught up: %w", cmp.Or(err, ctx.Err()))
		}
	}
	return nil
}

// probeReplica notes whether one of the replicas has the stream's end.
func probeReplica(ctx context.Context, js jetstream.JetStream, d description, has map[string]bool) (done bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	stream, err := streams.Current(ctx, js, d.Config.Name)
	if err != nil {
		return false, err
	}
	reader, err := streams.Reader(ctx, stream, max(1, d.State.LastSeq))
	if err != nil {
		return false, err
	}
	seen, cluster := reader.CachedInfo(), stream.CachedInfo().Cluster
	if err := stream.DeleteConsumer(ctx, seen.Name); err != nil || seen.Cluster == nil || cluster == nil {
		return false, err
	}
	if seen.NumPending == 0 {
		return seen.Cluster.Leader == cluster.Leader, nil // if not even the leader has it, it is empty or has aged out
	}
	has[seen.Cluster.Leader] = true
	copies := 1
	for _, replica := range cluster.Replicas {
		if has[replica.Name] && replica.Current {
			copies++
		} else if !replica.Offline {
			return false, nil
		}
	}
	return copies > d.Config.Replicas/2, nil
}
