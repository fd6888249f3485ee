package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
)

const (
	maxManifest = 64 << 20
	// noticeWithin is longer than a leader takes to miss its stream.
	noticeWithin = 3 * time.Second
)

// ErrOccupied means that a stream has messages, which a restore would destroy.
var ErrOccupied = errors.New("it is not empty")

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

// Occupied reports whether the cluster has anything in a stream.
func Occupied(ctx context.Context, js jetstream.JetStream, name string) (bool, error) {
	stream, err := streams.Current(ctx, js, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return err == nil && stream.CachedInfo().State.Msgs > 0, err
}

// Restore puts one of the backup's streams in the place of the cluster's. Unless
// told to replace it, it fails with [ErrOccupied] on one that has messages.
func (b *Backup) Restore(ctx context.Context, js jetstream.JetStream, s Stream, replace bool) error {
	config, err := configFor(ctx, js, s)
	if err != nil {
		return err
	}
	noticed, release, err := log.Reserve(js.Conn(), config.Name)
	if err != nil {
		return err
	}
	defer release()
	if occupied, err := Occupied(ctx, js, config.Name); err != nil {
		return err
	} else if occupied && !replace {
		return ErrOccupied
	}
	if err := js.DeleteStream(ctx, config.Name); err == nil {
		// A leader that had not missed the old stream could write to the new one from its old memory.
		select {
		case <-noticed:
		case <-time.After(noticeWithin):
		case <-ctx.Done():
			return ctx.Err()
		}
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return b.read(s.File, func(r io.Reader) error { return upload(ctx, js.Conn(), description{config, s.State}, r) })
}

// configFor suits a stream to this cluster, which may have other limits, or another number of nodes, than the one it came from.
func configFor(ctx context.Context, js jetstream.JetStream, s Stream) (jetstream.StreamConfig, error) {
	config := s.Config
	present, err := js.Stream(ctx, config.Name)
	if err == nil {
		config = present.CachedInfo().Config
	} else if errors.Is(err, jetstream.ErrStreamNotFound) {
		if present, err = js.Stream(ctx, api.AllocationStream); err == nil {
			config.Replicas, config.Placement = present.CachedInfo().Config.Replicas, nil
			config, err = sized(ctx, js, config, s.State)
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
