package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

// After one failed write, JetStream makes no other until its server restarts.
// So a broker restarts its server, once the disk takes writes again.

const (
	roomNeeded = 1 << 20
	probeEvery = 500 * time.Millisecond
)

// restarts spaces restarts out, for a disk that has room for a probe and little more.
var restarts = retry.Backoff{First: probeEvery, Longest: 30 * time.Second}

// DiskError returns why the broker cannot write to its disk, or nil.
func (b *Broker) DiskError() error {
	if err := b.diskErr.Load(); err != nil {
		return *err
	}
	return nil
}

func (b *Broker) writeFailed(err error) { b.diskErr.CompareAndSwap(nil, &err) }

func (b *Broker) healDisk(ctx context.Context) {
	var pause time.Duration
	var restarted time.Time
	for retry.Sleep(ctx, probeEvery) {
		failure := b.diskErr.Load()
		if failure == nil || time.Since(restarted) < pause || probeDisk(b.options.Data) != nil {
			continue
		}
		if time.Since(restarted) > 2*restarts.Longest {
			pause = 0
		}
		pause, restarted = restarts.Next(pause), time.Now()
		b.options.Log.Warn("the disk has room again; restarting the embedded NATS server")
		b.stop()
		b.diskErr.Store(nil)
		if err := b.start(ctx, true); err != nil {
			b.writeFailed(err)
		}
	}
}

// probeDisk writes random bytes, which no file system can store in less room.
func probeDisk(folder string) error {
	file, err := os.Create(filepath.Join(folder, "probe"))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, roomNeeded)
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

func isFull(err error) bool {
	return slices.ContainsFunc(noRoom, func(full error) bool { return errors.Is(err, full) })
}
