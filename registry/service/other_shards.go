package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service/shards"
)

// abandonedAfter is how long a journal that can be read must go unwritten before its shard counts as having no process.
const abandonedAfter = 5 * time.Second

// otherShards is what a shard's assigners have read in the others' journals, by name. It lasts from term to term.
type otherShards map[string]otherShard

type otherShard struct {
	Note    shards.Note
	tail    journal.Tail
	since   time.Time // the tail has been the same
	written bool      // it has been seen to change
}

func (all otherShards) abandoned(shard string) bool {
	return time.Since(all[shard].since) > abandonedAfter
}
func (all otherShards) alive(shard string) bool { return all[shard].written && !all.abandoned(shard) }

// undecided reports whether some shard has yet to prove alive or abandoned.
func (all otherShards) undecided() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(all)), func(shard string) bool { return !all[shard].written && !all.abandoned(shard) })
}

// read returns what the other shards hold, having first freed what it may of an abandoned
// one's. It adds to origins each queue that this shard wants and another serves.
func (all otherShards) read(ctx context.Context, s *shard, config *model.Config, own shards.Note, origins shards.Origins, alone bool) (map[string]shards.Note, error) {
	names, err := journal.Shards(ctx, s.service.js)
	others := map[string]shards.Note{}
	for _, name := range names {
		if err == nil && name != s.name {
			err = all.look(ctx, s.service, name)
			for queue, hold := range all[name].Note {
				if hold == shards.Serves && (own[queue] == shards.Asks || own[queue] == shards.Takes) {
					origins[queue] = name
				}
			}
			if err == nil && (alone || all.abandoned(name)) {
				err = all.free(ctx, s, name, slices.Contains(config.Shards(), name), own)
			}
			others[name] = all[name].Note
		}
	}
	if err != nil {
		for name, seen := range all { // silence while NATS is in trouble proves nothing
			seen.since = time.Now()
			all[name] = seen
		}
	}
	return others, err
}

func (all otherShards) look(ctx context.Context, s *Service, shard string) error {
	tail, err := journal.ReadTail(ctx, s.js, shard)
	if err != nil {
		return fmt.Errorf("shard %s: %w", shard, err)
	}
	seen, known := all[shard]
	if !known || tail.Sequence != seen.tail.Sequence {
		seen.since, seen.written = time.Now(), known
	}
	seen.tail = tail
	seen.Note = shards.Parse(tail.Note)
	all[shard] = seen
	return nil
}

// free ends the holds of an abandoned shard that are in the way. One that the
// config still has keeps what it serves, since it has those queues' tickets and will be back.
func (all otherShards) free(ctx context.Context, s *shard, shard string, configured bool, own shards.Note) error {
	seen := all[shard]
	note := maps.Clone(seen.Note)
	maps.DeleteFunc(note, func(queue string, hold shards.Hold) bool {
		return own[queue] != 0 && (hold == shards.Takes || hold == shards.Serves && !configured)
	})
	if len(note) == len(seen.Note) {
		return nil
	}
	if err := journal.Amend(ctx, s.service.js, shard, seen.tail, note.String()); err != nil {
		return fmt.Errorf("shard %s: %w", shard, err)
	}
	s.log.Warn("took queues from a shard that has no leader", "from", shard)
	seen.Note = note
	all[shard] = seen
	return nil
}
