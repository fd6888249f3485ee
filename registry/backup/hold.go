package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
)

// noticeWithin is longer than a leader takes to look at its stream.
const noticeWithin = 3 * time.Second

// A Hold keeps every writer off some streams, so that a backup of them has all that a restore then destroys.
type Hold struct {
	js   jetstream.JetStream
	held map[string]*held
}

type held struct {
	release func()
	frozen  *jetstream.StreamInfo // with the config that it had before; nil if there is no such stream
}

// HoldAll returns once the streams can be neither written nor created. The caller must release them.
func HoldAll(ctx context.Context, js jetstream.JetStream, names []string) (*Hold, error) {
	h := &Hold{js, map[string]*held{}}
	var holding errgroup.Group
	for _, name := range names {
		s := &held{release: func() {}}
		h.held[name] = s
		holding.Go(func() error { return s.hold(ctx, js, name) })
	}
	if err := holding.Wait(); err != nil {
		return nil, errors.Join(err, h.Release(ctx))
	}
	return h, nil
}

// hold waits for the leader to notice. Until then it may be creating the stream or
// writing to it, and could write to the restored one from its old memory.
func (s *held) hold(ctx context.Context, js jetstream.JetStream, name string) error {
	noticed, release, err := log.Reserve(js.Conn(), name)
	if err != nil {
		return err
	}
	s.release = release
	for giveUp, again := time.After(noticeWithin), time.Tick(noticeWithin/20); ; {
		if err := s.freeze(ctx, js, name); err != nil || again == nil {
			return err
		}
		select {
		case <-again:
		case <-noticed:
			again = nil
		case <-giveUp:
			again = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *held) freeze(ctx context.Context, js jetstream.JetStream, name string) error {
	found, err := look(ctx, js, name)
	if found == nil {
		return err
	}
	config := found.Config
	if s.frozen == nil {
		s.frozen, found.Config = found, thawed(config) // an interrupted restore may have left it frozen
	}
	if s.frozen.State = found.State; config.MaxMsgSize != log.FrozenSize {
		config.MaxMsgSize = log.FrozenSize
		_, err = js.UpdateStream(ctx, config)
	}
	return err
}

func thawed(config jetstream.StreamConfig) jetstream.StreamConfig {
	if config.MaxMsgSize == log.FrozenSize {
		config.MaxMsgSize = -1
	}
	return config
}

// current waits out an election, such as the first of a stream that has just been made.
func current(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	for until := time.Now().Add(patience); ; {
		stream, err := streams.Current(ctx, js, name)
		if !errors.Is(err, streams.ErrNoLeader) || time.Now().After(until) || !retry.Sleep(ctx, 100*time.Millisecond) {
			return stream, err
		}
	}
}

// look returns nil, and no error, if there is no such stream.
func look(ctx context.Context, js jetstream.JetStream, name string) (*jetstream.StreamInfo, error) {
	stream, err := current(ctx, js, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	return stream.CachedInfo(), nil
}

// clear deletes a stream, unless something has been written to it in spite of the hold.
func (h *Hold) clear(ctx context.Context, name string) error {
	s := h.held[name]
	found, err := look(ctx, h.js, name)
	switch {
	case found == nil:
		return err
	case s.frozen == nil || found.State.LastSeq != s.frozen.State.LastSeq:
		return errors.New("it has been written to since the restore began")
	}
	if err = h.js.DeleteStream(ctx, name); err == nil {
		s.frozen = nil
	}
	return err
}

// Release gives the streams back to their writers, even if ctx has ended.
func (h *Hold) Release(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for name, s := range h.held {
		if s.release(); s.frozen != nil {
			if _, failure := h.js.UpdateStream(ctx, s.frozen.Config); failure != nil {
				err = errors.Join(err, fmt.Errorf("stream %s takes no writes until it is restored: %w", name, failure))
			}
		}
	}
	return err
}
