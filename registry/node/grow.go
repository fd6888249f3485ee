package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/backup"
	"github.com/caucus/caucus/registry/journal"
)

// A lone node grows into a cluster in two steps, either of which may be cut off and run again.
// First, while it still stores nothing for the cluster, it tells the others to make no stream.
// They cannot have begun, as three replicas need it. Then it joins them, and copies its own in.

// prepareToGrow leaves the folder as it is, unless the cluster is there and is new.
func prepareToGrow(ctx context.Context, o Options) error {
	n := &Node{Options: o}
	defer n.close()
	if err := n.openBroker(ctx); err != nil {
		return err
	}
	cluster, err := n.jetStream()
	if err != nil {
		return err
	}
	err = n.persist(ctx, "this folder has a lone node's streams, which join the cluster once two more nodes are up, each on an empty folder", func() error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		names, err := streams.Names(ctx, cluster)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(names, func(name string) bool { return name != streams.Growing }) {
			return backup.ErrTaken
		}
		if err = streams.BeginGrowing(ctx, cluster, o.Broker.Name); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return backup.ErrTaken
		}
		return err
	})
	if errors.Is(err, backup.ErrTaken) {
		return fmt.Errorf("the data folder %s has a lone node's streams, and the cluster has its own; both were left untouched. "+
			"To keep the folder's, stop the other nodes and start them on empty folders. To keep the cluster's, start this node on one", o.Broker.Data)
	} else if err != nil {
		return err
	}
	return n.server.SetAside()
}

// grow copies the streams that were set aside, if there are any.
func (n *Node) grow(ctx context.Context) error {
	if n.server == nil || !n.Broker.HasAside() {
		return nil
	}
	if err := n.copyAside(ctx); err != nil {
		return fmt.Errorf("copying the lone node's streams into the cluster: %w", err)
	}
	folder, err := n.server.RetireAside()
	if err == nil {
		n.Log.Info("the cluster has this node's streams; delete the old copy when you no longer want it", "folder", folder)
	}
	return err
}

func (n *Node) copyAside(ctx context.Context) error {
	aside, err := n.server.StartAside(ctx)
	if err != nil {
		return err
	}
	old := &Node{Options: Options{Log: n.Log, Dial: []nats.Option{aside.InProcess()}}, server: aside, closers: []func(){aside.Close}}
	defer old.close()
	from, err := old.jetStream()
	if err != nil {
		return err
	}
	to, err := n.jetStream()
	if err != nil {
		return err
	}
	names, err := streams.Names(ctx, from)
	if err != nil {
		return err
	}
	// A shard begins to serve once it has its journal, so those go last.
	isJournal := func(name string) bool { return strings.HasPrefix(name, journal.StreamName("")) }
	others := slices.DeleteFunc(slices.Clone(names), isJournal)
	journals := slices.DeleteFunc(names, func(name string) bool { return !isJournal(name) })
	for _, name := range append(others, journals...) {
		n.Log.Info("copying a stream into the cluster", "stream", name)
		if err := n.persist(ctx, "cannot copy stream "+name+" yet", func() error {
			return backup.Copy(ctx, from, to, name, cmp.Or(n.Service.Replicas, streams.ClusterReplicas))
		}); err != nil {
			return err
		}
	}
	return n.persist(ctx, "cannot tell the cluster that the copying is over", func() error { return streams.EndGrowing(ctx, to) })
}

func (n *Node) jetStream() (jetstream.JetStream, error) {
	conn, err := n.connect()
	if err != nil {
		return nil, err
	}
	return streams.Open(conn, jetstream.WithDefaultTimeout(2*time.Second))
}

// persist repeats a step through a new cluster's elections, and whatever else may pass.
func (n *Node) persist(ctx context.Context, meanwhile string, step func() error) error {
	warnings := rate.Sometimes{Interval: 10 * time.Second}
	for {
		err := step()
		if err == nil || errors.Is(err, backup.ErrTaken) {
			return err
		}
		warnings.Do(func() { n.Log.Warn(meanwhile, "error", err) })
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}
