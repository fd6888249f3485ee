package streams

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// To know a repeat, a server remembers each message's id. For a busy game's events that is a million
// ids, which take much of its memory and of its time. But a batch is stored whole, so where the order
// never changes, its first message can stand for the rest. That one says how many they are.

const batchHeader, lengthHeader = "Nats-Batch-Id", "Caucus-Batch-Length"

// Append is for messages that come in one order, whoever sends them. It is given the first that
// is not known to be stored and those that follow, and returns how many of them now are.
func (p *Publisher) Append(ctx context.Context, messages []Message) (stored int, err error) {
	if !p.repeating {
		if settled, err := p.publishTogether(ctx, messages); err != nil {
			return 0, err
		} else if settled {
			return len(messages), nil
		}
	}
	if p.takesBatches(ctx) || !p.unbatched {
		// The first goes alone, since the stream would not know those behind it if it began a batch.
		ack, err := p.store(ctx, messages[0].withID())
		if err != nil {
			return 0, err
		}
		if ack.Duplicate {
			p.repeating = true
			if stored, err = p.storedWith(ctx, ack.Sequence); err != nil {
				return 0, err
			}
			return min(stored, len(messages)), nil
		}
		stored++
	}
	p.repeating = false
	for _, err := range p.publishSingly(ctx, messages[stored:]) {
		if err != nil {
			return stored, err
		}
		stored++
	}
	return stored, nil
}

// storedWith returns how many messages were stored with the one at a place in the stream, itself included.
// In doubt that is one, since to repeat the others is better than to lose them.
func (p *Publisher) storedWith(ctx context.Context, sequence uint64) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	stream, err := p.JetStream.Stream(ctx, p.Stream)
	if err != nil {
		return 0, err
	}
	first, err := headerAt(ctx, stream, sequence)
	length, _ := strconv.Atoi(first.Get(lengthHeader)) // it has none if it came alone
	if err != nil || length <= 1 {
		return 1, err
	}
	last, err := headerAt(ctx, stream, sequence+uint64(length-1))
	if last.Get(batchHeader) != first.Get(batchHeader) { // the disk failed part of the way through
		return 1, err
	}
	return length, nil
}

// headerAt returns none for a message that the stream does not have.
func headerAt(ctx context.Context, stream jetstream.Stream, sequence uint64) (nats.Header, error) {
	msg, err := stream.GetMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return msg.Header, nil
}
