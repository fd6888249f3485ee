package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Growing names an empty stream that exists while a lone node's streams are copied into a
// new cluster. It keeps an [Account] from making any afresh, even if that node is down.
const Growing = "CAUCUS_GROWING"

func (a *Account) checkNotGrowing(ctx context.Context) error {
	stream, err := a.Stream(ctx, Growing)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.New(stream.CachedInfo().Config.Description)
}

// BeginGrowing may be repeated by the same node.
func BeginGrowing(ctx context.Context, js jetstream.JetStream, node string) error {
	_, err := js.CreateStream(ctx, jetstream.StreamConfig{
		Name: Growing, Description: fmt.Sprintf("node %s has yet to copy its streams into the cluster", node), Replicas: 1,
	})
	return err
}

// EndGrowing may be repeated.
func EndGrowing(ctx context.Context, js jetstream.JetStream) error {
	if err := js.DeleteStream(ctx, Growing); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

// Names lists every stream.
func Names(ctx context.Context, js jetstream.JetStream) (names []string, _ error) {
	list := js.StreamNames(ctx)
	for name := range list.Name() {
		names = append(names, name)
	}
	return names, list.Err()
}
