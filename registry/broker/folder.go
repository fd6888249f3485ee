package broker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/caucus/caucus/internal/durable"
)

// A folder is a lone server's or a cluster's, and NATS would take either for the other and lose
// its streams. So a lone server's are set aside, and copied into the cluster by a second server.

// These are inside a data folder.
const (
	storeFolder   = "jetstream"
	streamsFolder = storeFolder + "/" + Account + "/streams"
	clusterFolder = storeFolder + "/$SYS/_js_/_meta_"
	asideFolder   = "joining-cluster" // a data folder itself, until its streams have been copied
	copiedFolder  = "before-cluster"  // the same from then on
)

// lockFolder keeps a second server off the files, which NATS itself does not.
func lockFolder(path string) (*flock.Flock, error) {
	if err := durable.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	lock := flock.New(filepath.Join(path, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another caucus is using the data folder %s", path)
	}
	return lock, nil
}

func (o Options) has(folder string) bool {
	entries, _ := os.ReadDir(filepath.Join(o.Data, folder)) // NATS will say why it cannot be read
	return len(entries) > 0
}

func (o Options) checkFolder() error {
	switch {
	case o.Cluster != "":
		return nil
	case o.HasAside():
		return fmt.Errorf("the data folder %s is halfway into a cluster, and was left untouched. Start it with --cluster and --routes to finish. "+
			"To give that up, stop the other nodes and start with --data %s", o.Data, filepath.Join(o.Data, asideFolder))
	case o.has(clusterFolder):
		return fmt.Errorf("the data folder %s belongs to a cluster, and was left untouched. Start it with its --name, --cluster and --routes. "+
			"To go back to one node, run \"caucus backup\" on the cluster, start on a new folder, and run \"caucus restore\"", o.Data)
	}
	return nil
}

// Joins reports whether a lone server's streams are to join a cluster. Until they are set aside, a broker runs without JetStream.
func (o Options) Joins() bool {
	return o.Cluster != "" && o.has(streamsFolder) && !o.has(clusterFolder)
}

// HasAside reports whether some streams have been set aside, and not yet copied.
func (o Options) HasAside() bool { return o.has(asideFolder) }

// SetAside moves the streams of a broker that [Options.Joins] a cluster out of its next start's way.
func (b *Broker) SetAside() error {
	aside := filepath.Join(b.options.Data, asideFolder)
	if err := durable.MkdirAll(aside, 0o700); err != nil {
		return err
	}
	return durable.Rename(filepath.Join(b.options.Data, storeFolder), filepath.Join(aside, storeFolder))
}

// StartAside serves the streams that were set aside, to this process alone.
func (b *Broker) StartAside(ctx context.Context) (*Broker, error) {
	return Start(ctx, Options{Listen: "127.0.0.1:0", Data: filepath.Join(b.options.Data, asideFolder), Log: b.options.Log, noPort: true})
}

// RetireAside notes that they have been copied, and returns where they are left.
func (b *Broker) RetireAside() (folder string, _ error) {
	folder = filepath.Join(b.options.Data, copiedFolder)
	return folder, durable.Rename(filepath.Join(b.options.Data, asideFolder), folder)
}
