package registry

import (
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// A Config is a validated caucus.toml. It never changes, so goroutines may share one.
type Config struct {
	Directory   *datacenter.Directory
	Datacenters []Datacenter // by ID
	Queues      []*Queue
	Limits      Limits
}

// A Datacenter is a place that hosts matches.
type Datacenter struct {
	api.Datacenter
	Address string // told to players unless it is managed

	// A managed datacenter has a fleet manager, which must confirm each match.
	Managed       bool
	ConfirmWithin time.Duration
	Scaling       fleet.Policy
}

// A Queue is a game mode.
type Queue struct {
	Name  string
	Shard string
	Rules runoff.Rules

	Lease      time.Duration // zero for none
	ReadyCheck time.Duration // zero for none
	Running    *Running      // nil unless tickets may join running servers

	// Ratings says that skill comes from Caucus's own ratings. Otherwise a queue
	// with a skill rule needs it from the registration, or from DefaultSkill.
	Ratings      bool
	Leagues      int // how many the ratings are divided into
	DefaultSkill *float64
}

// Limits bound what a shard takes on. Past them it answers busy.
type Limits struct {
	Tickets  int // waiting in one shard
	Versions int // with a pool in one queue
	Intake   int // requests read but not yet answered or held

	// How long allocations are kept, and how many bytes of them.
	AllocationAge   time.Duration
	AllocationBytes int64
}

// Queue looks a queue up without regard to case.
func (c *Config) Queue(name string) (*Queue, *api.Error) {
	for _, q := range c.Queues {
		if len(q.Name) == len(name) && strings.EqualFold(q.Name, name) {
			return q, nil
		}
	}
	var names []string
	for _, q := range c.Queues {
		names = append(names, q.Name)
	}
	return nil, api.ErrUnknownQueue.Errorf("no queue is named %.64q; the config has %s", name, listed(names)).In("queue")
}

// TimedOut tells an expired ticket that found no match from one whose player went away.
func (c *Config) TimedOut(e *Ended) bool {
	q, _ := c.Queue(e.Queue)
	return q != nil && e.At-e.Tickets[0].Arrived >= q.Rules.Timeout
}

// QueuesOf returns a shard's queues.
func (c *Config) QueuesOf(shard string) []*Queue {
	return slices.DeleteFunc(slices.Clone(c.Queues), func(q *Queue) bool { return q.Shard != shard })
}

// Shards returns the shards in the order in which the queues name them. The
// first also does the work that belongs to no queue.
func (c *Config) Shards() []string {
	var shards []string
	for _, q := range c.Queues {
		if !slices.Contains(shards, q.Shard) {
			shards = append(shards, q.Shard)
		}
	}
	return shards
}

// listed joins names for a message, which must stay short however many there are.
func listed(names []string) string {
	const most = 8
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
