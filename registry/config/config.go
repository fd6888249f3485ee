// Package config reads caucus.toml into a [model.Config], and lists every
// fault in one that it cannot use.
package config

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/model"
)

const (
	maxFileSize    = 4 << 20
	maxDatacenters = 1000
	maxQueues      = 1000
	maxShards      = 64
	day            = 24 * time.Hour
)

//go:embed builtin.toml
var builtin []byte

type file struct {
	Datacenters []datacenterTable `toml:"datacenter"`
	Queues      []queueTable      `toml:"queue"`
	Limits      limitsTable       `toml:"limits"`
}

type limitsTable struct {
	Tickets             setting `toml:"tickets"`
	Versions            setting `toml:"versions"`
	Intake              setting `toml:"intake"`
	AllocationAge       setting `toml:"allocation_age"`
	AllocationMegabytes setting `toml:"allocation_megabytes"`
	EventAge            setting `toml:"event_age"`
	EventMegabytes      setting `toml:"event_megabytes"`
}

// Builtin returns the config that serves when there is none.
func Builtin() *model.Config {
	config, err := Parse("builtin.toml", builtin)
	if err != nil {
		panic(err)
	}
	return config
}

// Load reads a config file. If it could be read but not used, the error is [Faults].
func Load(path string) (*model.Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileSize>>20)
	}
	return Parse(path, text)
}

// Parse is [Load] for a config that is already in memory as UTF-8.
func Parse(name string, text []byte) (*model.Config, error) {
	var f file
	root, ok := decode(name, text, &f)
	if !ok {
		return nil, root.sorted()
	}

	config := &model.Config{Limits: f.Limits.read(root.table("limits"))}
	var names, kinds []string
	for _, q := range f.Queues {
		kinds = append(kinds, strings.ToLower(q.ServerKind.written))
	}
	for i, at := range root.tables("datacenter", len(f.Datacenters), 1, maxDatacenters) {
		d := f.Datacenters[i].read(at, kinds)
		at.unique(d.Name, names)
		config.Datacenters, names = append(config.Datacenters, d), append(names, d.Name)
	}
	config.Directory = datacenter.NewDirectory(names...)

	names = nil
	for i, at := range root.tables("queue", len(f.Queues), 1, maxQueues) {
		q := f.Queues[i].read(at)
		at.unique(q.Name, names)
		config.Queues, names = append(config.Queues, q), append(names, q.Name)
	}
	if shards := len(config.Shards()); shards > maxShards {
		root.faultf("queue", "the queues name %d shards; the limit is %d", shards, maxShards)
	}
	if len(root.faults) > 0 {
		return nil, root.sorted()
	}
	return config, nil
}

func (t limitsTable) read(at place) model.Limits {
	return model.Limits{
		Tickets:         at.integer("tickets", t.Tickets, 2_000_000, 1, 100_000_000),
		Versions:        at.integer("versions", t.Versions, 10_000, 1, 1_000_000),
		Intake:          at.integer("intake", t.Intake, 50_000, 1, 1_000_000),
		AllocationAge:   at.duration("allocation_age", t.AllocationAge, time.Hour, 2*time.Minute, 30*day),
		AllocationBytes: int64(at.integer("allocation_megabytes", t.AllocationMegabytes, 1024, 1, 1<<20)) << 20,
		EventAge:        at.duration("event_age", t.EventAge, day, 2*time.Minute, 30*day),
		EventBytes:      int64(at.integer("event_megabytes", t.EventMegabytes, 256, 1, 1<<20)) << 20,
	}
}

// Region returns the config of a regional fallback: the same queues in one
// shard, and one of the datacenters.
func Region(config *model.Config, name string) (*model.Config, error) {
	id, ok := config.Directory.Find(name)
	if !ok {
		return nil, fmt.Errorf("the config has no datacenter named %q", name)
	}
	region := &model.Config{
		Directory:   datacenter.NewDirectory(config.Directory.Name(id)),
		Datacenters: slices.Clone(config.Datacenters[id : id+1]),
		Limits:      config.Limits,
	}
	for _, q := range config.Queues {
		regional := *q
		regional.Shard = defaultShard
		region.Queues = append(region.Queues, &regional)
	}
	return region, nil
}
