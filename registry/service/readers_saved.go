package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/gaps"
	"github.com/caucus/caucus/internal/streams"
)

const (
	// The books are in a stream of their own, so that they outlast the streams that they are of.
	readersStream  = "CAUCUS_READERS"
	readersSubject = "caucus.readers."
	readersBytes   = 4 << 20

	saveEvery      = 5 * time.Second
	saveRetryAfter = time.Minute // when the account has no room
)

// A savedBook is where one stream's book is kept for the next leader. It is worth no refusal: a
// leader that finds none starts from the consumers' acknowledgements, and tells of more gaps than there are.
type savedBook struct {
	*Service
	of     string
	stored []byte
	dueAt  time.Time
	noRoom bool
}

func (s *savedBook) load(ctx context.Context, book *gaps.Book) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, readersStream)
	var msg *jetstream.RawStreamMsg
	if err == nil {
		msg, err = stream.GetLastMsgForSubject(ctx, readersSubject+s.of)
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, jetstream.ErrMsgNotFound):
	case err != nil:
		return err
	case json.Unmarshal(msg.Data, book) != nil || slices.Contains(slices.Collect(maps.Values(book.Readers)), nil):
		*book = gaps.Book{}
	}
	return nil
}

func (s *savedBook) due() bool { return !time.Now().Before(s.dueAt) }

func (s *savedBook) save(ctx context.Context, data []byte) {
	if bytes.Equal(data, s.stored) || s.noRoom && !s.due() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var err error
	if s.stored == nil {
		err = s.makeStream(ctx)
	}
	if err == nil {
		_, err = s.js.Publish(ctx, readersSubject+s.of, data)
	}
	s.stored, s.dueAt = data, time.Now().Add(saveEvery)
	if err != nil {
		s.stored = nil
	}
	warned := s.noRoom
	if s.noRoom = errors.Is(err, streams.ErrLimit); s.noRoom {
		s.dueAt = time.Now().Add(saveRetryAfter)
	}
	if s.noRoom && !warned {
		s.log.Warn("the readers' places are kept only in memory", "stream", s.of, "because", err)
	}
}

// makeStream takes none of an account's streams that the config needs.
func (s *savedBook) makeStream(ctx context.Context) error {
	if _, err := s.js.Stream(ctx, readersStream); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	for _, tier := range append(slices.Collect(maps.Values(account.Tiers)), account.Tier) {
		if most := tier.Limits.MaxStreams; most > 0 && most <= max(tier.Streams, len(s.needs())) {
			return fmt.Errorf("%w: raise the account's max_streams, to make room for %s", streams.ErrLimit, readersStream)
		}
	}
	_, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: readersStream, Description: "How far each reader of Caucus's events and allocations has got",
		Subjects: []string{readersSubject + "*"}, MaxMsgsPerSubject: 1, MaxBytes: readersBytes,
	})
	return err
}
