package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/holding"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

// abandonedAfter is how long a journal that can be read must go unwritten before its shard counts as having no process.
const abandonedAfter = 5 * time.Second

// A survey is what a shard's keepers have seen of the other shards, by name. It lasts from term to term.
type survey map[string]sighting

type sighting struct {
	holding.Other
	tail    journal.Tail
	since   time.Time // the tail has been the same
	written bool      // it has been seen to change
}

func (v survey) abandoned(shard string) bool { return time.Since(v[shard].since) > abandonedAfter }
func (v survey) alive(shard string) bool     { return v[shard].written && !v.abandoned(shard) }

// undecided reports whether some shard has yet to prove alive or abandoned.
func (v survey) undecided() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(v)), func(shard string) bool { return !v[shard].written && !v.abandoned(shard) })
}

// read returns what the other shards hold, having first freed what it may of an abandoned one's.
func (v survey) read(ctx context.Context, s *shard, config *registry.Config, own holding.Note, alone bool) (map[string]holding.Other, error) {
	shards, err := journal.Shards(ctx, s.service.js)
	others := map[string]holding.Other{}
	for _, name := range shards {
		if err == nil && name != s.name {
			if err = v.look(ctx, s.service, name); err == nil && (alone || v.abandoned(name)) {
				err = v.free(ctx, s, name, slices.Contains(config.Shards(), name), own)
			}
			others[name] = v[name].Other
		}
	}
	if err != nil {
		for name, seen := range v { // silence while NATS is in trouble proves nothing
			seen.since = time.Now()
			v[name] = seen
		}
	}
	return others, err
}

func (v survey) look(ctx context.Context, s *Service, shard string) error {
	tail, err := journal.ReadTail(ctx, s.js, shard)
	if err != nil {
		return fmt.Errorf("shard %s: %w", shard, err)
	}
	seen, known := v[shard]
	if !known || tail.Sequence != seen.tail.Sequence {
		seen.since, seen.written = time.Now(), known
	}
	seen.tail = tail
	if note := holding.Parse(tail.Note); note != nil || tail.Sequence == 0 {
		seen.Other = holding.Other{Note: note}
	} else if seen.FirstRelease = true; !known || time.Since(seen.since) <= abandonedAfter {
		// A leader of the first release writes no note, and must be asked. While none answers, the last answer stands.
		asking, cancel := context.WithTimeout(ctx, setupTimeout/2)
		defer cancel()
		if a := askShards[api.Status](asking, s, []string{shard}, shardStatus, nil)[0]; a.err == nil {
			seen.Note = holding.Note{}
			for _, q := range a.reply.Queues {
				seen.Note[strings.ToLower(q.Name)] = holding.Serves
			}
		} else if later, err := journal.ReadTail(ctx, s.js, shard); err != nil || later.Sequence != tail.Sequence {
			return fmt.Errorf("the leader of shard %s does not say which queues it has", shard)
		}
	}
	v[shard] = seen
	return nil
}

// free ends the holds of an abandoned shard that are in the way. One that the
// config still has keeps what it serves, since it has those queues' tickets and will be back.
func (v survey) free(ctx context.Context, s *shard, shard string, configured bool, own holding.Note) error {
	seen := v[shard]
	note := maps.Clone(seen.Note)
	maps.DeleteFunc(note, func(queue string, hold holding.Hold) bool {
		return own[queue] != 0 && (hold == holding.Takes || hold == holding.Serves && (!configured || seen.FirstRelease))
	})
	if len(note) == len(seen.Note) {
		return nil
	}
	if !seen.FirstRelease {
		if err := journal.Amend(ctx, s.service.js, shard, seen.tail, note.String()); err != nil {
			return fmt.Errorf("shard %s: %w", shard, err)
		}
	}
	s.log.Warn("took queues from a shard that has no leader", "from", shard)
	seen.Note = note
	v[shard] = seen
	return nil
}
