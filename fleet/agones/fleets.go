package agones

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/caucus/caucus/registry/api"
)

// VersionLabel names the game version that a Fleet runs. See [Config.Adopt].
const VersionLabel = "caucus/version"

const maxFleets = 256

// fleets are those of one manager, with one for each version.
type fleets struct {
	log *slog.Logger

	mu     sync.Mutex
	sorted []*fleet // by version
}

// add returns the fleet that has this name and version, which it makes if there is none.
func (fs *fleets) add(name, version string, adopted bool) (*fleet, error) {
	if !labelValue.MatchString(name) {
		return nil, fmt.Errorf("version %.64q: %.64q is not the name of a fleet", version, name)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.sorted = slices.DeleteFunc(fs.sorted, (*fleet).abandoned)
	for _, f := range fs.sorted {
		switch {
		case f.name == name && f.version == version:
			return f, nil
		case f.name == name:
			return nil, fmt.Errorf("fleet %s cannot run both version %q and %q", name, f.version, version)
		case f.version == version:
			return nil, fmt.Errorf("version %q cannot run on both fleet %s and %s", version, f.name, name)
		}
	}
	if len(fs.sorted) == maxFleets {
		return nil, fmt.Errorf("a manager has at most %d fleets", maxFleets)
	}
	f := &fleet{
		name: name, version: version, adopted: adopted, log: fs.log.With("fleet", name),
		trial: make(chan struct{}, 1), servers: api.Servers{Version: version},
	}
	if adopted {
		f.log.Info("adopted a fleet", "version", version)
	}
	fs.sorted = append(fs.sorted, f)
	slices.SortFunc(fs.sorted, func(a, b *fleet) int { return strings.Compare(a.version, b.version) })
	return f, nil
}

func (fs *fleets) all() []*fleet {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return slices.Clone(fs.sorted)
}

// find returns nil if no fleet is wanted.
func (fs *fleets) find(wanted func(*fleet) bool) *fleet {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if i := slices.IndexFunc(fs.sorted, wanted); i >= 0 {
		return fs.sorted[i]
	}
	return nil
}

func (fs *fleets) running(version string) *fleet {
	return fs.find(func(f *fleet) bool { return f.version == version })
}
