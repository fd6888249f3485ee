package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/backup"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/view/terminal"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "Put a backup's ratings and drains into a running registry",
		ArgsUsage: "FILE",
		Description: `It changes nothing if a queue has ratings already, unless --replace is given, and
then it first saves those to a file in the current folder. It undoes no drain.

Examples:
  caucus restore --dry-run monday.zip
  caucus restore monday.zip
  caucus restore --queue ranked --replace monday.zip`,
		Flags: append(storageFlags(),
			&cli.StringSliceFlag{Name: "queue", Aliases: []string{"q"}, Usage: "restore only the ratings of the queue with this `NAME`, and no drains"},
			&cli.BoolFlag{Name: "replace", Usage: "replace ratings that are there, and every result since the backup", DisableDefaultText: true},
			&cli.BoolFlag{Name: "dry-run", Usage: "check the file, say what would be done, and do nothing", DisableDefaultText: true},
		),
		Action: restore,
	}
}

func restore(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, "name the file to read, as in: caucus restore monday.zip")
	}
	b, err := backup.Open(c.Args().First())
	if err != nil {
		return err
	}
	defer b.Close()
	if err := choose(&b.Manifest, c.StringSlice("queue")); err != nil {
		return err
	}
	fmt.Fprintln(c.App.Writer, "the backup is from", b.Taken.Format("2006-01-02 15:04:05 MST"))
	return withStorage(c, func(s storage) error {
		var occupied []string
		for _, stream := range b.Streams {
			if has, err := backup.Occupied(c.Context, s.js, stream.Config.Name); err != nil {
				return err
			} else if has {
				occupied = append(occupied, stream.Config.Name)
			}
		}
		switch {
		case c.Bool("dry-run"):
			printPlan(c, b.Manifest, occupied)
			return nil
		case len(occupied) > 0 && !c.Bool("replace"):
			return fmt.Errorf("nothing was restored, since it would destroy %s; see what would change with --dry-run, and allow it with --replace", subjectOf(occupied[0]))
		case len(occupied) > 0:
			path := time.Now().UTC().Format("before-restore-20060102-150405.000.zip")
			if _, err := s.save(c, path, occupied); err != nil {
				return fmt.Errorf("nothing was restored, since what is there could not be saved first: %w", err)
			}
			fmt.Fprintln(c.App.Writer, "saved what is being replaced to", path)
		}
		return s.restore(c, b, occupied)
	})
}

// choose narrows a manifest to these queues, if there are any, and refuses a stream that was damaged.
func choose(m *backup.Manifest, queues []string) error {
	if len(queues) > 0 {
		var chosen []backup.Stream
		for _, queue := range queues {
			i := slices.IndexFunc(m.Streams, func(s backup.Stream) bool { return s.Config.Name == store.StreamName(queue) })
			if i < 0 {
				return fmt.Errorf("the backup has no ratings of a queue named %q", queue)
			}
			if !slices.ContainsFunc(chosen, func(s backup.Stream) bool { return s.File == m.Streams[i].File }) {
				chosen = append(chosen, m.Streams[i])
			}
		}
		m.Streams, m.Drains = chosen, nil
	}
	for _, s := range m.Streams {
		if s.Damage != "" {
			return fmt.Errorf("%s were damaged when this backup was taken; use an older one, or name the other queues with --queue", subjectOf(s.Config.Name))
		}
	}
	return nil
}

func printPlan(c *cli.Context, m backup.Manifest, occupied []string) {
	for _, s := range m.Streams {
		if slices.Contains(occupied, s.Config.Name) {
			fmt.Fprintln(c.App.Writer, "would restore", describeStream(s)+", replacing what is there, which needs --replace")
		} else {
			fmt.Fprintln(c.App.Writer, "would restore", describeStream(s))
		}
	}
	for _, d := range m.Drains {
		fmt.Fprintln(c.App.Writer, "would drain", terminal.Drained(d))
	}
}

// restore replaces only the streams that were found occupied, and so were saved.
func (s storage) restore(c *cli.Context, b *backup.Backup, occupied []string) error {
	for _, stream := range b.Streams {
		if err := b.Restore(c.Context, s.js, stream, slices.Contains(occupied, stream.Config.Name)); err != nil {
			return fmt.Errorf("restoring %s: %w\nrun it again with --replace", subjectOf(stream.Config.Name), err)
		}
		fmt.Fprintln(c.App.Writer, "restored", describeStream(stream))
	}
	var refused []error
	for _, d := range b.Drains {
		_, err := once(c, func(ctx context.Context) ([]api.Drain, error) {
			return s.registry.Drain(ctx, api.DrainRequest{Drain: d})
		})
		if err != nil {
			refused = append(refused, fmt.Errorf("draining %s: %w", terminal.Drained(d), err))
		} else {
			fmt.Fprintln(c.App.Writer, "drained", terminal.Drained(d))
		}
	}
	return errors.Join(refused...)
}
