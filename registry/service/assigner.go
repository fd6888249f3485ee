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

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service/shards"
)

const (
	// An assigner looks at the other shards this often: while it takes a queue, while
	// one is not where the config says, and otherwise.
	whileTaking, whileMisplaced, whileSettled = 25 * time.Millisecond, time.Second, 10 * time.Second
	// drainedQuiet is how long a drained queue must be empty before it is handed over.
	// Any other must be so for as long as its outcomes are kept.
	drainedQuiet = 2 * time.Second

	// notServed stands for the shard of a queue that the config puts in this one, and another has.
	notServed = "(another)"
)

// An assigner gains and gives up the queues of one leader's term, by the rules of package shards.
type assigner struct {
	*shard
	title string
	plan  atomic.Pointer[plan] // for the leader and its intake

	note      shards.Note
	origins   shards.Origins
	inherited chan []ledger.Record  // to the leader, which takes each once it has handed out all earlier pages
	revision  int                   // of the note, so that an old page is not taken for one that says the same again
	quiet     map[string]quietSince // by queue that the config moves away
	config    *model.Config         // the process's, from which the plan was made
}

// A plan is what a leader must serve, and sign its pages with once it does.
type plan struct {
	config    *model.Config // the process's, but with each queue in the shard that really serves it
	signature journal.Signature
	others    map[string]shards.Note // the shards that may have a leader
}

type quietSince struct {
	time.Time
	matched int
}

func homesOf(config *model.Config) shards.Homes {
	homes := shards.Homes{}
	for _, q := range config.Queues {
		homes[strings.ToLower(q.Name)] = q.Shard
	}
	return homes
}

// newAssigner carries on from the note of the last leader.
func newAssigner(s *shard, title, note string) *assigner {
	config := s.service.config.Load()
	a := &assigner{shard: s, title: title, note: shards.Parse(note), origins: shards.ParseOrigins(note), inherited: make(chan []ledger.Record), quiet: map[string]quietSince{}}
	a.publish(config, a.note.Under(homesOf(config), s.name), nil)
	return a
}

// publish makes a new config only if it must, since a leader rebuilds its pools for one.
func (a *assigner) publish(config *model.Config, note shards.Note, others map[string]shards.Note) {
	if !maps.Equal(note, a.note) {
		a.revision++
	}
	next := &plan{served(config, a.name, note), journal.Signature{Leader: a.title, Note: fmt.Sprintf("%v%v #%d", note, a.origins, a.revision)}, others}
	sameShard := func(a, b *model.Queue) bool { return a.Shard == b.Shard }
	if last := a.plan.Load(); config == a.config && slices.EqualFunc(last.config.Queues, next.config.Queues, sameShard) {
		next.config = last.config
	}
	a.config, a.note = config, note
	a.plan.Store(next)
}

// served returns a config in which a shard has just the queues that its note says it serves.
func served(config *model.Config, shard string, note shards.Note) *model.Config {
	changed := *config
	changed.Queues = slices.Clone(config.Queues)
	for i, q := range config.Queues {
		if serves := note[strings.ToLower(q.Name)] == shards.Serves; serves != (q.Shard == shard) {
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
func (a *assigner) begin(ctx context.Context) error {
	hasOthers := a.note.Has(shards.Serves)
	for attempt := 1; a.note.Has(shards.Takes); attempt++ {
		err := a.step(ctx, a.config, a.note, a.service.options.Alone && attempt == 1)
		switch {
		case errors.Is(err, journal.ErrFenced):
			return err
		case hasOthers || !a.note.Has(shards.Takes):
			return nil
		case err != nil && attempt%20 == 2:
			a.log.Warn("cannot tell whether another shard has this one's queues", "error", err)
		}
		if !retry.Sleep(ctx, whileTaking) {
			return ctx.Err()
		}
	}
	return nil
}

// run follows the config and the other shards until ctx ends.
func (a *assigner) run(ctx context.Context) {
	defer a.service.problems.clear(configDiffers, "shard "+a.name)
	for {
		config := a.service.config.Load()
		homes := homesOf(config)
		note, was := a.note.Under(homes, a.name), a.plan.Load()
		// A reload that adds a queue waits to learn whether it is free, and so rebuilds the pools once.
		if config != a.config && note.Has(shards.Takes) {
			taking := maps.Clone(a.note)
			maps.Copy(taking, note)
			a.publish(a.config, taking, was.others)
		} else {
			a.publish(config, note, was.others)
		}
		err := a.step(ctx, config, note, false)
		if err != nil {
			a.log.Debug("cannot read the other shards' journals", "error", err)
			a.publish(config, note, was.others)
		}

		if err == nil {
			err = a.inherit(ctx)
		}
		pause := whileSettled
		if err == nil && a.note.Has(shards.Takes) {
			pause = whileTaking
		} else if err != nil || a.note.Has(shards.Asks) || len(a.quiet) > 0 || a.others.undecided() {
			pause = whileMisplaced
		}
		select {
		case <-ctx.Done():
			return
		case <-a.lookAgain:
		case <-time.After(pause):
		}
	}
}

// step advances a note that has been published. With alone set, no other shard can have a leader.
func (a *assigner) step(ctx context.Context, config *model.Config, note shards.Note, alone bool) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if err := a.awaitStored(ctx); err != nil {
		return err
	}
	others, err := a.others.read(ctx, a.shard, config, note, a.origins, alone)
	if err != nil {
		return err
	}
	next := note.Advance(a.name, others)
	a.handOver(ctx, homesOf(config), next, others)
	a.report(homesOf(config), next, others)
	maps.DeleteFunc(others, func(shard string, _ shards.Note) bool { return a.others.abandoned(shard) })
	a.publish(config, next, others)
	return nil
}

// inherit has the leader store what other shards remembered of the queues that it has gained from them.
func (a *assigner) inherit(ctx context.Context) error {
	const atOnce = 256
	for queue, origin := range a.origins {
		if hold := a.note[queue]; hold == shards.Serves {
			records, err := journal.ReadMemory(ctx, a.service.js, origin, queue)
			if errors.Is(err, journal.ErrDamaged) {
				a.log.Error("the queue's rejoins and cooldowns cannot be read from its last shard", "queue", queue, "error", err)
			} else if err != nil {
				return err
			}
			// The last is empty. Once it is taken, no page that lacks the origin can come before the others'.
			for _, some := range append(slices.Collect(slices.Chunk(records, atOnce)), nil) {
				select {
				case a.inherited <- some:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		} else if hold != 0 {
			continue
		}
		delete(a.origins, queue)
		a.publish(a.config, a.note, a.plan.Load().others)
	}
	return nil
}

// awaitStored returns once the journal has the note as it was last published, if that takes any queue.
func (a *assigner) awaitStored(ctx context.Context) error {
	for a.note.Has(shards.Takes) {
		switch tail, err := journal.ReadTail(ctx, a.service.js, a.name); {
		case err != nil:
			return err
		case tail.Leader != a.title:
			return journal.ErrFenced
		case tail.Signature == a.plan.Load().signature:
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
func (a *assigner) handOver(ctx context.Context, homes shards.Homes, note shards.Note, others map[string]shards.Note) {
	moved := func(queue string) bool { return note[queue] == shards.Serves && homes[queue] != a.name }
	before := a.quiet
	a.quiet = map[string]quietSince{}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(note)), moved) {
		return
	}
	for queue := range note {
		if moved(queue) {
			a.quiet[queue] = quietSince{time.Now(), -1}
		}
	}
	status := askShards[api.Status](ctx, a.service, []string{a.name}, shardStatus, nil)[0].reply
	for _, q := range status.Queues {
		queue, needed := strings.ToLower(q.Name), api.OutcomeKept
		if !moved(queue) || q.Waiting+q.AlsoWaiting > 0 {
			continue
		}
		if was, ok := before[queue]; !ok || was.matched != q.Matched {
			a.quiet[queue] = quietSince{time.Now(), q.Matched}
			continue
		}
		// A lone node that has made no match since it started has nobody waiting to hear of one.
		a.quiet[queue] = before[queue]
		if drained(status, queue) || a.service.options.Alone && q.Matched == 0 {
			needed = drainedQuiet
		}
		home := homes[queue]
		if time.Since(before[queue].Time) >= needed && others[home][queue] == shards.Asks && a.others.alive(home) {
			a.log.Info("handing a queue over", "queue", q.Name, "to", home)
			delete(note, queue)
		}
	}
}

// report tells of a queue that is not where the config says. Differences between processes are found by [Service.compareConfigs].
func (a *assigner) report(homes shards.Homes, note shards.Note, others map[string]shards.Note) {
	for _, queue := range slices.Sorted(maps.Keys(note)) {
		if rival, _ := shards.Rival(others, queue); note[queue] == shards.Asks && rival != "" && a.others.abandoned(rival) {
			text := fmt.Sprintf("queue %s is still held by shard %s, which has no leader to hand it over", queue, rival)
			a.service.problems.note(api.Problem{Kind: configDiffers, Where: "shard " + a.name, Text: text, Critical: true})
			return
		} else if note[queue] == shards.Serves && homes[queue] != a.name {
			text := fmt.Sprintf("queue %s moves to shard %s once it is drained and empty", queue, homes[queue])
			a.service.problems.note(api.Problem{Kind: configDiffers, Where: "shard " + a.name, Text: text})
			return
		}
	}
	a.service.problems.clear(configDiffers, "shard "+a.name)
}

// lookAgain has the assigners of the shards that this process leads look at the config and the other shards now.
func (s *Service) lookAgain() {
	for _, shard := range s.shards {
		select {
		case shard.lookAgain <- struct{}{}:
		default:
		}
	}
}
