package main

import (
	"context"
	"crypto/sha256"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/keys"
)

const watchEvery = time.Second

func watchFlag() cli.Flag {
	return &cli.BoolFlag{Name: "watch", Usage: "reload when a file changes, as on SIGHUP", EnvVars: []string{"CAUCUS_WATCH"}, DisableDefaultText: true}
}

// awaitReloads gives a value for each SIGHUP and, with --watch, for each change
// to the config or the keys. Call it before they are first read, so as to miss none.
func awaitReloads(c *cli.Context, config string) (_ <-chan os.Signal, stop func()) {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	ctx, cancel := context.WithCancel(c.Context)
	if c.Bool("watch") {
		paths := []string{config, c.String("tls-cert"), c.String("tls-key")}
		if folder := c.String("keys"); folder != "" {
			paths = append(paths, folder, keys.Folder(folder).Node())
		}
		go watch(ctx, paths, digestOf(paths), reloads)
	}
	return reloads, func() { cancel(); signal.Stop(reloads) }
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
