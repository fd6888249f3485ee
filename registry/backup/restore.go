package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
)

const maxManifest = 64 << 20

// A Backup is an open file, all of which has been checked.
type Backup struct {
	Manifest
	*zip.ReadCloser
}

// Open reads a backup through, so that damage is found before anything is replaced.
func Open(path string) (*Backup, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not a backup, or is cut short", path)
	} else if err != nil {
		return nil, err
	}
	b := &Backup{ReadCloser: archive}
	if err := b.check(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), archive.Close())
	}
	return b, nil
}

func (b *Backup) check() error {
	err := b.read(manifestFile, func(r io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(r, maxManifest))
		if err == nil {
			err = json.Unmarshal(data, &b.Manifest)
		}
		return err
	})
	switch {
	case b.Format > format:
		return fmt.Errorf("it has format %d, and this release reads up to %d", b.Format, format)
	case err != nil:
		return fmt.Errorf("it is damaged, or not a backup: %w", err)
	case b.Format < 1:
		return errors.New("it is not a backup: its manifest has no format")
	}
	for _, s := range b.Streams {
		if !isKept(s.Config.Name) {
			return fmt.Errorf("it has the stream %.100q, which this release does not restore", s.Config.Name)
		}
		if err := b.read(s.File, func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }); err != nil {
			return fmt.Errorf("its copy of %s is damaged: %w", s.Config.Name, err)
		}
	}
	return nil
}

func (b *Backup) read(name string, use func(io.Reader) error) error {
	file, err := b.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

// Occupied returns those of the streams that have anything in them, which a restore would destroy.
func Occupied(ctx context.Context, js jetstream.JetStream, names []string) (occupied []string, _ error) {
	for _, name := range names {
		if found, err := look(ctx, js, name); err != nil {
			return nil, err
		} else if found != nil && found.State.Msgs > 0 {
			occupied = append(occupied, name)
		}
	}
	return occupied, nil
}

// Restore puts one of the backup's streams in the place of the cluster's, which must be held.
func (b *Backup) Restore(ctx context.Context, h *Hold, s Stream) error {
	config, err := configFor(ctx, h, s)
	if err == nil {
		err = h.clear(ctx, config.Name)
	}
	if err != nil {
		return err
	}
	return b.read(s.File, func(r io.Reader) error { return upload(ctx, h.js, description{config, s.State}, r) })
}

// AcceptLoss has a stream taken as whole with whatever is left in it, as if that had just been restored.
func AcceptLoss(ctx context.Context, js jetstream.JetStream, name string) (records uint64, _ error) {
	stream, err := current(ctx, js, name)
	if err != nil {
		return 0, fmt.Errorf("stream %s: %w", name, err)
	}
	found := stream.CachedInfo()
	found.Config.Metadata = log.RestoreMetadata(found.State.LastSeq)
	_, err = js.UpdateStream(ctx, thawed(found.Config))
	return found.State.Msgs, err
}

// configFor suits a stream to this cluster, which may have other limits, or another number of nodes, than the one it came from.
func configFor(ctx context.Context, h *Hold, s Stream) (config jetstream.StreamConfig, err error) {
	if present := h.held[s.Config.Name].frozen; present != nil {
		config = present.Config
	} else {
		var model jetstream.Stream
		if model, err = h.js.Stream(ctx, api.AllocationStream); err == nil {
			config = thawed(s.Config)
			config.Replicas, config.Placement = model.CachedInfo().Config.Replicas, nil
			config, err = sized(ctx, h.js, config, s.State)
		}
	}
	if err == nil && config.MaxBytes > 0 && uint64(config.MaxBytes) < s.State.Bytes {
		err = fmt.Errorf("%w: the copy has %d bytes, and the stream may have %d: raise its max_bytes", streams.ErrLimit, s.State.Bytes, config.MaxBytes)
	}
	config.Metadata = log.RestoreMetadata(s.State.LastSeq)
	return config, err
}

// sized bounds a stream that no registry has made, as the account requires or not at all.
func sized(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, state jetstream.StreamState) (jetstream.StreamConfig, error) {
	need := streams.Log(config.Name, int64(state.Bytes>>20)+1)
	account := streams.Account{JetStream: js, Needs: func() []streams.Need { return []streams.Need{need} }}
	config.MaxBytes = -1
	return account.Fit(ctx, config)
}
