package main

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// eachStored reads what a stream has now, or as much as it can.
func eachStored[T any](t *testing.T, conn *nats.Conn, name string, visit func(T)) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	stream, err := must(jetstream.New(conn)).Stream(ctx, name)
	if err != nil {
		return
	}
	reader, err := streams.Reader(ctx, stream, 1)
	if err != nil {
		return
	}
	if batch, err := reader.FetchNoWait(1 << 20); err == nil {
		for msg := range batch.Messages() {
			var message T
			if err := json.Unmarshal(msg.Data(), &message); err != nil {
				t.Errorf("%s has %q", name, msg.Data())
			}
			visit(message)
		}
	}
}

// unrated returns the players whom a queue's ratings do not show to have played.
func unrated(ctx context.Context, c *client.Client, queue string, players []string) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	played := map[string]bool{}
	for some := range slices.Chunk(players, api.MaxRatings) {
		found, _ := c.Ratings(ctx, queue, some...) // a refusal shows none
		for _, r := range found.Ratings {
			played[r.Player] = r.Matches > 0
		}
	}
	return slices.DeleteFunc(slices.Clone(players), func(player string) bool { return played[player] })
}

func folderOf(data, stream string) string {
	return filepath.Join(data, "jetstream", "$G", "streams", stream)
}

// blocksOf returns the files in which a data folder has a stream's messages.
func blocksOf(data, stream string) []string {
	return must(filepath.Glob(filepath.Join(folderOf(data, stream), "msgs", "*.blk")))
}

// filesIn returns the contents of every file under a folder, by path.
func filesIn(dir string) map[string]string {
	folder, files := os.DirFS(dir), map[string]string{}
	must(0, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(must(fs.ReadFile(folder, path)))
		}
		return err
	}))
	return files
}
