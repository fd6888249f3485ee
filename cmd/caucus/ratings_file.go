package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/rating/ratingfile"
)

func exportRatings(c *cli.Context, registry *client.Client, queue string) error {
	out := bufio.NewWriter(c.App.Writer)
	lines := json.NewEncoder(out)
	for cursor := ""; ; {
		page, err := once(c, func(ctx context.Context) (api.Ratings, error) { return registry.ExportRatings(ctx, queue, cursor) })
		if err != nil {
			return err
		}
		for _, r := range page.Ratings {
			if err := lines.Encode(r); err != nil {
				return err
			}
		}
		if cursor = page.Cursor; cursor == "" {
			return out.Flush()
		}
	}
}

func importRatings(c *cli.Context, registry *client.Client, queue string) error {
	file, err := openInput(c, c.Args().First())
	if err != nil {
		return err
	}
	defer file.Close()
	ratings, warnings, err := ratingfile.Read(file)
	if err != nil {
		return fmt.Errorf("nothing was imported: %s: %w", c.Args().First(), err)
	}
	warn(c, c.Args().First(), warnings...)

	done, err := sendPages(c, registry, queue, ratings)
	if err != nil {
		return fmt.Errorf("%w\n%d of %d were imported; it is safe to run the import again", err, done, len(ratings))
	}
	if c.Bool("json") {
		return printJSON(c, map[string]int{"imported": done})
	}
	fmt.Fprintln(c.App.Writer, "ratings imported:", done)
	return nil
}

// sendPages keeps a few on their way, which then share a flush. No player is on two, so their order does not matter.
func sendPages(c *cli.Context, registry *client.Client, queue string, ratings []api.ImportedRating) (imported int, _ error) {
	const pagesAtOnce = 4
	var done atomic.Int64
	sending, failed := errgroup.WithContext(context.Background()) // once sees to an interruption
	sending.SetLimit(pagesAtOnce)
	for page := range ratingfile.Pages(ratings) {
		sending.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			_, err := once(c, func(ctx context.Context) (api.Ratings, error) { return registry.ImportRatings(ctx, queue, page) })
			if err == nil {
				done.Add(int64(len(page)))
			}
			return err
		})
	}
	err := sending.Wait()
	return int(done.Load()), err
}
