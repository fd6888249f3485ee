package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caucus/caucus/internal/holding"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

const (
	// A keeper looks at the other shards this often: while it takes a queue, while
	// one is not where the config says, and otherwise.
	whileTaking, whileMisplaced, whileSettled = 25 * time.Millisecond, time.Second, 10 * time.Second
	// drainedQuiet is how long a drained queue must be empty before it is handed over.
	// Any other must be so for as long as its outcomes are kept.
	drainedQuiet = 2 * time.Second

	// notServed stands for the shard of a queue that the config puts in this one, and another has.
	notServed = "(another)"
)

// A keeper gains and gives up the queues of one leader's term, by the rules of package holding.
type keeper struct {
	*shard
	title string
	plan  atomic.Pointer[plan] // for the leader and its intake

	note     holding.Note
	revision int                   // of the note, so that an old page is not taken for one that says the same again
	quiet    map[string]quietSince // by queue that the config moves away
	config   *registry.Config      // the process's, from which the plan was made
}

// A plan is what a leader must serve, and sign its pages with once it does.
type plan struct {
	config    *registry.Config // the process's, but with each queue in the shard that really serves it
	signature string
	others    map[string]holding.Other // the shards that may have a leader
}

type quietSince struct {
	time.Time
	matched int
}

func homesOf(config *registry.Config) holding.Homes {
	homes := holding.Homes{}
	for _, q := range config.Queues {
		homes[strings.ToLower(q.Name)] = q.Shard
	}
	return homes
}

// newKeeper carries on from the note of the last leader.
func newKeeper(s *shard, title, note string) *keeper {
	config := s.service.config.Load()
	k := &keeper{shard: s, title: title, note: holding.Parse(note), quiet: map[string]quietSince{}}
	k.publish(config, k.note.Under(homesOf(config), s.name), nil)
	return k
}

// publish makes a new config only if it must, since a leader rebuilds its pools for one.
func (k *keeper) publish(config *registry.Config, note holding.Note, others map[string]holding.Other) {
	if !maps.Equal(note, k.note) {
		k.revision++
	}
	next := &plan{served(config, k.name, note), journal.Signature(k.title, fmt.Sprint(note, " #", k.revision)), others}
	sameShard := func(a, b *registry.Queue) bool { return a.Shard == b.Shard }
	if last := k.plan.Load(); config == k.config && slices.EqualFunc(last.config.Queues, next.config.Queues, sameShard) {
		next.config = last.config
	}
	k.config, k.note = config, note
	k.plan.Store(next)
}

// served returns a config in which a shard has just the queues that its note says it serves.
func served(config *registry.Config, shard string, note holding.Note) *registry.Config {
	changed := *config
	changed.Queues = slices.Clone(config.Queues)
	for i, q := range config.Queues {
		if serves := note[strings.ToLower(q.Name)] == holding.Serves; serves != (q.Shard == shard) {
			changed.Queues[i] = new(*q)
			changed.Queues[i].Shard = notServed
			if serves {
				changed.Queues[i].Shard = shard
			}
		}
	}
	return &changed
}

// begin settles the queues that the claim page takes. A leader would fail the tickets
// of any that it began without, so it waits for them, unless it has others to serve.
func (k *keeper) begin(ctx context.Context) error {
	hasOthers := k.note.Has(holding.Serves)
	for attempt := 1; k.note.Has(holding.Takes); attempt++ {
		err := k.step(ctx, k.config, k.note, k.service.options.Alone && attempt == 1)
		switch {
		case errors.Is(err, journal.ErrFenced):
			return err
		case hasOthers || !k.note.Has(holding.Takes):
			return nil
		case err != nil && attempt%20 == 2:
			k.log.Warn("cannot tell whether another shard has this one's queues", "error", err)
		}
		if !retry.Sleep(ctx, whileTaking) {
			return ctx.Err()
		}
	}
	return nil
}

// run follows the config and the other shards until ctx ends.
func (k *keeper) run(ctx context.Context) {
	defer k.service.problems.clear(configDiffers, "shard "+k.name)
	for {
		config := k.service.config.Load()
		homes := homesOf(config)
		note, was := k.note.Under(homes, k.name), k.plan.Load()
		// A reload that adds a queue waits to learn whether it is free, and so rebuilds the pools once.
		if config != k.config && note.Has(holding.Takes) {
			taking := maps.Clone(k.note)
			maps.Copy(taking, note)
			k.publish(k.config, taking, was.others)
		} else {
			k.publish(config, note, was.others)
		}
		err := k.step(ctx, config, note, false)
		if err != nil {
			k.log.Debug("cannot read the other shards' journals", "error", err)
			k.publish(config, note, was.others)
		}

		pause := whileSettled
		if err == nil && k.note.Has(holding.Takes) {
			pause = whileTaking
		} else if err != nil || k.note.Has(holding.Asks) || len(k.quiet) > 0 || k.survey.undecided() {
			pause = whileMisplaced
		}
		select {
		case <-ctx.Done():
			return
		case <-k.lookAgain:
		case <-time.After(pause):
		}
	}
}

// step advances a note that has been published. With alone set, no other shard can have a leader.
func (k *keeper) step(ctx context.Context, config *registry.Config, note holding.Note, alone bool) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if err := k.awaitStored(ctx); err != nil {
		return err
	}
	others, err := k.survey.read(ctx, k.shard, config, note, alone)
	if err != nil {
		return err
	}
	next := note.Advance(k.name, others)
	k.handOver(ctx, homesOf(config), next, others)
	k.report(homesOf(config), next, others)
	maps.DeleteFunc(others, func(shard string, _ holding.Other) bool { return k.survey.abandoned(shard) })
	k.publish(config, next, others)
	return nil
}

// awaitStored returns once the journal has the note as it was last published, if that takes any queue.
func (k *keeper) awaitStored(ctx context.Context) error {
	for k.note.Has(holding.Takes) {
		switch tail, err := journal.ReadTail(ctx, k.service.js, k.name); {
		case err != nil:
			return err
		case tail.Leader != k.title:
			return journal.ErrFenced
		case journal.Signature(tail.Leader, tail.Note) == k.plan.Load().signature:
			return nil
		case !retry.Sleep(ctx, whileTaking):
			return ctx.Err()
		}
	}
	return nil
}

// handOver drops from the note each queue that the config moves, once its new shard
// asks for it and it has long been empty. Unless it is drained, a ticket may yet
// arrive at the last moment, and is then told that it has failed.
func (k *keeper) handOver(ctx context.Context, homes holding.Homes, note holding.Note, others map[string]holding.Other) {
	moved := func(queue string) bool { return note[queue] == holding.Serves && homes[queue] != k.name }
	before := k.quiet
	k.quiet = map[string]quietSince{}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(note)), moved) {
		return
	}
	for queue := range note {
		if moved(queue) {
			k.quiet[queue] = quietSince{time.Now(), -1}
		}
	}
	status := askShards[api.Status](ctx, k.service, []string{k.name}, shardStatus, nil)[0].reply
	for _, q := range status.Queues {
		queue, needed := strings.ToLower(q.Name), api.OutcomeKept
		if !moved(queue) || q.Waiting+q.AlsoWaiting > 0 {
			continue
		}
		if was, ok := before[queue]; !ok || was.matched != q.Matched {
			k.quiet[queue] = quietSince{time.Now(), q.Matched}
			continue
		}
		// A lone node that has made no match since it started has nobody waiting to hear of one.
		k.quiet[queue] = before[queue]
		if drained(status, queue) || k.service.options.Alone && q.Matched == 0 {
			needed = drainedQuiet
		}
		home := homes[queue]
		if time.Since(before[queue].Time) >= needed && others[home].Note[queue] == holding.Asks && k.survey.alive(home) {
			k.log.Info("handing a queue over", "queue", q.Name, "to", home)
			delete(note, queue)
		}
	}
}

// report tells of a queue that is not where the config says. Differences between processes are found by [Service.compareConfigs].
func (k *keeper) report(homes holding.Homes, note holding.Note, others map[string]holding.Other) {
	for _, queue := range slices.Sorted(maps.Keys(note)) {
		if rival, _ := holding.Rival(others, queue); note[queue] == holding.Asks && rival != "" && k.survey.abandoned(rival) {
			text := fmt.Sprintf("queue %s is still held by shard %s, which has no leader to hand it over", queue, rival)
			k.service.problems.noteUnready(api.Problem{Kind: configDiffers, Where: "shard " + k.name, Text: text, Critical: true})
			return
		} else if note[queue] == holding.Serves && homes[queue] != k.name {
			text := fmt.Sprintf("queue %s moves to shard %s once it is drained and empty", queue, homes[queue])
			k.service.problems.note(api.Problem{Kind: configDiffers, Where: "shard " + k.name, Text: text})
			return
		}
	}
	k.service.problems.clear(configDiffers, "shard "+k.name)
}

// lookAgain has the keepers of the shards that this process leads look at the config and the other shards now.
func (s *Service) lookAgain() {
	for _, shard := range s.shards {
		select {
		case shard.lookAgain <- struct{}{}:
		default:
		}
	}
}
