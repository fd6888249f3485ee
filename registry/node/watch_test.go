package node

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatchReloadsOnceForEachChangeThatHasSettled(t *testing.T) {
	dir, folder := t.TempDir(), t.TempDir()
	write := func(dir, name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Error(err)
		}
	}
	write(dir, "caucus.toml", "first")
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
			write(step.dir, step.name, step.text)
			time.Sleep(time.Duration(step.polls) * watchEvery)
			if len(reloads) != step.reloads {
				t.Fatalf("%d reloads after %+v", len(reloads), step)
			}
		}
	})
}
