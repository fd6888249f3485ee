package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/wire"
)

// An erasure is a record in each log that knows the player, and takes effect at once. Later each log is swept:
// it gets filler, restates what is live, and drops all that came before, the erasure too.
//
// An erasure needs a leader for every shard, and each process does one at a time. It reaches results that can be
// voided, and ladders that no queue uses. A ticket that would join the player fails. Their alias, such as
// erased-3fa1, differs in each match. Events and allocations age out, and their ids name no player.
//
// What is deleted from a stream, or from Raft's logs, stays until its file of up to 8 MiB has filled and gone. So
// each log gets a file's worth of filler and is then written again, at most twice in each erase_after.

// sweepWithin allows for a sweep, and for Raft's next snapshot, which is at most three minutes away.
const sweepWithin = 10 * time.Minute

// expiring are the streams whose messages name players, and go by their age.
var expiring = []string{api.AllocationStream, api.EventStream}

// erase succeeds only if every shard and ladder did its part. The shards go first: from then on, they pass no result to a ladder that would bring the player back.
func (s *Service) erase(ctx context.Context, body []byte) (all api.Erasure, _ *api.Error) {
	request, err := wire.Decoded[api.EraseRequest](body)
	if err != nil {
		return all, err
	}
	config := s.config.Load()
	all.Player, all.Ladders = request.Player, []string{}
	for _, a := range askShards[api.Erasure](ctx, s, config.Shards(), shardErase, body) {
		if a.err != nil {
			return all, a.err
		}
		all.Tickets, all.Matches, all.Cooldowns = all.Tickets+a.reply.Tickets, all.Matches+a.reply.Matches, all.Cooldowns+a.reply.Cooldowns
	}
	if err := s.eraseRatings(ctx, config, body, &all); err != nil {
		return all, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := s.bans.Erase(ctx, request.Player); err != nil {
		return all, err
	}
	all.Banned = s.isBanned(request.Player)
	if err := s.eraseFromPast(ctx, request.Player); err != nil {
		return all, errBusy("%v", err)
	}
	if err := s.eraseElsewhere(ctx, config, &all); err != nil { // last, as it sweeps at once, and so cannot tell a repeat
		return all, errBusy("%v", err)
	}
	slices.Sort(all.Ladders)
	all.Ladders = slices.Compact(all.Ladders)
	return all, nil
}

// eraseRatings asks each shard's store of each ladder, so that it comes after any result that waits there.
func (s *Service) eraseRatings(ctx context.Context, config *model.Config, body []byte, all *api.Erasure) *api.Error {
	var queues, ladders []string
	for _, shard := range config.Shards() {
		for ladder, on := range model.Ladders(config.QueuesOf(shard)) {
			queues, ladders = append(queues, on[0].Name), append(ladders, ladder)
		}
	}
	for i, a := range askShards[bool](ctx, s, queues, store.Erasures, body) {
		if a.err != nil {
			return errBusy("the ladder %s cannot be changed now; caucus status may say why", ladders[i])
		} else if a.reply {
			all.Ladders = append(all.Ladders, ladders[i])
		}
	}
	return nil
}

// eraseElsewhere sees to the streams that no shard keeps, and works out when the last trace will have gone.
func (s *Service) eraseElsewhere(ctx context.Context, config *model.Config, all *api.Erasure) error {
	names, err := streams.Names(ctx, s.js)
	if err != nil {
		return err
	}
	used, longest := slices.Collect(maps.Keys(model.Ladders(config.Queues))), time.Duration(0)
	for _, name := range names {
		ladder, isRatings := strings.CutPrefix(name, store.StreamPrefix)
		shard, isJournal := strings.CutPrefix(name, journal.StreamName(""))
		switch {
		case isRatings && !slices.Contains(used, ladder):
			rated, err := store.New(s.conn, store.Config{Ladder: ladder, JetStream: s.js, Log: s.log}).EraseUnused(ctx, all.Player)
			if err != nil {
				return errors.New("stream " + name + ", which no queue uses: " + err.Error())
			} else if rated {
				all.Ladders = append(all.Ladders, ladder)
			}
		case isJournal && !slices.Contains(config.Shards(), strings.ToLower(shard)):
			all.Untouched = append(all.Untouched, name)
		case slices.Contains(expiring, name):
			stream, err := s.js.Stream(ctx, name)
			if err != nil {
				return err
			}
			longest = max(longest, stream.CachedInfo().Config.MaxAge)
		}
	}
	all.GoneBy = time.Now().Add(config.Limits.EraseAfter + sweepWithin + longest).UTC().Truncate(time.Second)
	return nil
}

func decodeErasure(_ *intake, _ *model.Config, _ string, msg *nats.Msg) (action, *api.Error) {
	request, err := wire.Decoded[api.EraseRequest](msg.Data)
	return func(l *leader, now time.Duration) { answer(l, msg.Reply, l.registry.Erase(request.Player, now), nil) }, err
}

// keepSwept sweeps the journal whenever an erasure has waited long enough, until ctx ends.
func (l *leader) keepSwept(ctx context.Context) {
	const lookEvery, retryAfter = time.Second, 10 * time.Second
	for retry.Sleep(ctx, lookEvery) {
		var through time.Duration
		l.onLoop(ctx, func(now time.Duration) {
			// The latest wait for the next sweep: their events may be unpublished, or their seats still kept.
			if first, after := l.registry.Unswept(), l.config.Limits.EraseAfter; first != 0 && now >= first+after {
				through = now - after/2
			}
		})
		if through == 0 {
			continue
		}
		if err := l.sweep(ctx); err == nil {
			l.onLoop(ctx, func(time.Duration) { l.registry.Sweep(ledger.Swept{Through: through}) })
			l.log.Info("swept erased players from the journal")
		} else if ctx.Err() == nil {
			l.log.Warn("cannot sweep erased players from the journal; still trying", "error", err)
			retry.Sleep(ctx, retryAfter)
		}
	}
}

// sweep goes at a pace that leaves the journal free for tickets.
func (l *leader) sweep(ctx context.Context) error {
	const pause = 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, sweepWithin/2)
	defer cancel()
	if l.name == l.service.config.Load().Shards()[0] {
		for _, name := range expiring {
			if err := streams.CloseBlock(ctx, l.service.js, name); err != nil {
				return err
			}
		}
	}
	for left := streams.BlockBytes(jetstream.StreamConfig{MaxBytes: int64(l.stream.Room())}); left > 0 && retry.Sleep(ctx, pause); {
		filler := streams.Filler()
		l.onLoop(ctx, func(time.Duration) {
			if l.writer.Backlog() <= 1 {
				l.registry.Sweep(ledger.Swept{Filler: filler})
				left -= len(filler)
			}
		})
	}
	var from uint64
	l.onLoop(ctx, func(time.Duration) { from = l.writer.Compact() })
	for retry.Sleep(ctx, 5*pause) {
		if stream, err := streams.Current(ctx, l.service.js, journal.StreamName(l.name)); err == nil && stream.CachedInfo().State.FirstSeq >= from {
			return nil
		}
	}
	return ctx.Err()
}
