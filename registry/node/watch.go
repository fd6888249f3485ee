package node

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const watchEvery = time.Second

// Watch sends a SIGHUP to reloads for each change from now on to some files, or to those directly in some folders.
func Watch(ctx context.Context, paths []string, reloads chan<- os.Signal) {
	go watch(ctx, paths, digestOf(paths), reloads)
}

// watch polls, because Kubernetes changes a mounted file by moving a link above it.
// It waits for two readings that agree, so as not to load a file that is half written.
func watch(ctx context.Context, paths []string, loaded digest, reloads chan<- os.Signal) {
	for last, tick := loaded, time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now := digestOf(paths)
		if now == last && now != loaded {
			loaded = now
			select {
			case reloads <- syscall.SIGHUP:
			default: // one is due already
			}
		}
		last = now
	}
}

type digest [sha256.Size]byte

// digestOf covers files, and the files directly in folders. One that cannot be
// read counts as empty, and the reload says what is wrong with it.
func digestOf(paths []string) digest {
	hash := sha256.New()
	add := func(path string) {
		data, _ := os.ReadFile(path)
		hash.Write(append(data, 0))
	}
	for _, path := range paths {
		add(path)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			add(filepath.Join(path, entry.Name()))
		}
	}
	return digest(hash.Sum(nil))
}
