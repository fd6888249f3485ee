package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/wire"
)

// importPage is few enough ratings to fit in a request, however their ids are escaped.
const importPage = 100

// derivedFields are in an export, and follow from the rest.
var derivedFields = []string{"league", "season", "tier", "position", "placements_left"}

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
	ratings, ignored, err := readRatings(file)
	if err != nil {
		return fmt.Errorf("nothing was imported: %s: %w\nEach line must be one JSON object, such as %s", c.Args().First(), err, ratingLine)
	}
	warnIgnored(c, c.Args().First(), ignored)

	done := 0
	for page := range slices.Chunk(ratings, importPage) {
		if _, err := once(c, func(ctx context.Context) (api.Ratings, error) { return registry.ImportRatings(ctx, queue, page) }); err != nil {
			return fmt.Errorf("%w\n%d of %d were imported; it is safe to run the import again", err, done, len(ratings))
		}
		done += len(page)
	}
	if c.Bool("json") {
		return printJSON(c, map[string]int{"imported": done})
	}
	fmt.Fprintln(c.App.Writer, "ratings imported:", done)
	return nil
}

// readRatings also returns the names of the fields that it ignored.
func readRatings(file io.Reader) (ratings []api.ImportedRating, ignored string, _ error) {
	fields, lineOf := wire.File{Expected: derivedFields}, map[string]int{}
	for line := range wire.Lines(file) {
		var r api.ImportedRating
		if fault := cmp.Or(line.Fault, fields.Decode(line.Text, &r)); fault != nil {
			return nil, "", fmt.Errorf("line %d: %s", line.Number, fault.Message)
		}
		if first, ok := lineOf[r.Player]; ok {
			return nil, "", fmt.Errorf("line %d: %q is on line %d too", line.Number, r.Player, first)
		}
		ratings, lineOf[r.Player] = append(ratings, r), line.Number
	}
	if len(ratings) == 0 {
		return nil, "", errors.New("it has no ratings") // as a failed export leaves it
	}
	return ratings, fields.Ignored(), nil
}
