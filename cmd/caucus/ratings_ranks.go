package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

var rankColumns = []string{"TIER", "POINTS", "CHANGE", "POSITION"}

func rankCells(s api.Standing) []string {
	tier, position := cmp.Or(s.Tier, "-"), "-"
	if s.PlacementsLeft > 0 {
		tier = terminal.Count(s.PlacementsLeft, "placement") + " left"
	}
	if s.Position > 0 {
		position = strconv.Itoa(s.Position)
	}
	return []string{tier, strconv.Itoa(s.Points), fmt.Sprintf("%+d", s.Change), position}
}

func showStanding(c *cli.Context, registry *client.Client, queue string) error {
	s, err := once(c, func(ctx context.Context) (api.Standing, error) {
		return registry.Standing(ctx, queue, c.Args().First())
	})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, s)
	}
	t := terminal.NewTable(c.App.Writer, append([]string{"SEASON", "MATCHES", "WINS"}, rankColumns...)...)
	t.Row(append([]string{strconv.Itoa(s.Season), strconv.Itoa(s.Matches), strconv.Itoa(s.Wins)}, rankCells(s)...)...)
	return t.Flush()
}

func showLeaderboard(c *cli.Context, registry *client.Client, queue string) error {
	board, err := once(c, func(ctx context.Context) (api.Leaderboard, error) {
		return registry.Leaderboard(ctx, queue, api.LeaderboardQuery{Skip: c.Int("skip"), Limit: c.Int("limit")})
	})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, board)
	}
	fmt.Fprintf(c.App.Writer, "season %d: %s placed\n", board.Season, terminal.Count(board.Placed, "player"))
	if len(board.Players) == 0 {
		return nil
	}
	t := terminal.NewTable(c.App.Writer, "POSITION", "PLAYER", "TIER", "POINTS", "MATCHES", "WINS")
	for _, p := range board.Players {
		t.Row(strconv.Itoa(p.Position), p.Player, cmp.Or(p.Tier, "-"), strconv.Itoa(p.Points), strconv.Itoa(p.Matches), strconv.Itoa(p.Wins))
	}
	return t.Flush()
}

func beginSeason(c *cli.Context, registry *client.Client, queue string) error {
	number, err := strconv.Atoi(c.Args().First())
	if err != nil {
		return usageError(c, "a season is a whole number, such as 2, not %q", c.Args().First())
	}
	season, err := once(c, func(ctx context.Context) (api.Season, error) {
		return registry.BeginSeason(ctx, queue, api.NewSeason{Season: number, Keep: new(c.Float64("keep"))})
	})
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(c, season)
	case season.Repeat:
		fmt.Fprintf(c.App.Writer, "season %d had begun already; nothing was reset\n", season.Season)
	default:
		fmt.Fprintf(c.App.Writer, "season %d has begun\n", season.Season)
	}
	return nil
}
