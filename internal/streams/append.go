package streams

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// To know a repeat, a server remembers each message's id. For a busy game's events that is a million
// ids, which take much of its memory and of its time. But a batch is stored whole, so where the order
// never changes, its first message can stand for the rest. That one says how many they are.

const batchHeader = "Caucus-Batch"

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
			return p.storedWith(ctx, ack.Sequence, messages)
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

// storedWith returns how many messages were stored with the first, itself included, given its place in the stream.
func (p *Publisher) storedWith(ctx context.Context, sequence uint64, messages []Message) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	stream, err := p.JetStream.Stream(ctx, p.Stream)
	if err != nil {
		return 0, err
	}
	first, err := stream.GetMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) { // to repeat the others is better than to lose them
		return 1, nil
	} else if err != nil {
		return 0, err
	}
	length, _ := strconv.Atoi(first.Header.Get(batchHeader)) // it has none if it came alone
	return min(max(length, 1), len(messages)), nil
}
