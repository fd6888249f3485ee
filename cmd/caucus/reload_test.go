package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatchReloadsOnceForEachChangeThatHasSettled(t *testing.T) {
	dir, folder := workspace(t, "first"), t.TempDir()
	paths := []string{filepath.Join(dir, "caucus.toml"), "", folder}
	synctest.Test(t, func(t *testing.T) {
		reloads := make(chan os.Signal, 10)
		go watch(t.Context(), paths, digestOf(paths), reloads)
		time.Sleep(watchEvery / 2)
		for _, step := range []struct {
			dir, name, text string
			polls, reloads  int
		}{
			{dir, "caucus.toml", "first", 3, 0},
			{dir, "caucus.toml", "sec", 1, 0},
			{dir, "caucus.toml", "second", 1, 0},
			{dir, "unrelated", "text", 5, 1},
			{folder, "revoked", "token", 5, 2},
		} {
			write(t, step.dir, step.name, step.text)
			time.Sleep(time.Duration(step.polls) * watchEvery)
			if len(reloads) != step.reloads {
				t.Fatalf("%d reloads after %+v", len(reloads), step)
			}
		}
	})
}
