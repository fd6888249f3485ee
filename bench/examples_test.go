package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// ticketLine is a line of a trace: a ticket of some players, who all state the same.
func ticketLine(at int, queue, players, stated, asked string) string {
	var party []string
	for player := range strings.SplitSeq(players, "+") {
		party = append(party, fmt.Sprintf(`{"player":%q,"pings":{"oregon":20,"virginia":80}%s}`, player, stated))
	}
	return fmt.Sprintf(`{"at":%d,"queue":%q,"version":"1","party":[%s]%s}`+"\n", at, queue, strings.Join(party, ","), asked)
}

// playersFor is so many lone players.
func playersFor(n int, queue, name, stated, asked string) (lines string) {
	for i := range n {
		lines += ticketLine(0, queue, fmt.Sprint(name, i), stated, asked)
	}
	return lines
}

func teamSizes(e event) (sizes []int) {
	for _, team := range e.Teams {
		sizes = append(sizes, len(team))
	}
	return sizes
}

func TestEveryExamplePlays(t *testing.T) {
	examples := map[string]struct {
		trace string
		tell  func(match event) string
		want  []string // of each match
	}{
		"casual": {
			playersFor(5, "capture", "a", `,"attributes":{"map":["dust","nuke"]}`, `,"also":["control"]`) + playersFor(4, "control", "b", `,"attributes":{"map":["nuke","train"]}`, ""),
			func(m event) string { return fmt.Sprint(m.Queue, " ", m.Attributes["map"], teamSizes(m)) },
			[]string{"control nuke[4 4]"},
		},
		"ranked": {
			playersFor(2, "ranked", "t", `,"skill":1500,"roles":["tank"]`, "") + playersFor(2, "ranked", "h", `,"skill":1550,"roles":["healer"]`, "") + playersFor(7, "ranked", "d", `,"skill":1450,"roles":["damage"]`, ""),
			func(m event) string {
				return fmt.Sprint(teamSizes(m), m.Roles["t0"], slices.Contains(m.Teams[0], "t0") != slices.Contains(m.Teams[0], "t1"))
			},
			[]string{"[5 5]tanktrue"},
		},
		"hunt": {
			ticketLine(0, "hunt", "ada+bo", `,"roles":["trapper"]`, "") + ticketLine(1, "hunt", "cy", "", `,"sides":[1]`) +
				ticketLine(2, "hunt", "dee", `,"roles":["trapper"]`, "") + ticketLine(90, "hunt", "eve", "", `,"sides":[0]`),
			func(m event) string { return fmt.Sprint(m.At, m.Teams, m.Roles["cy"], " ", m.Roles["eve"]) },
			[]string{"90 [[ada bo dee eve] [cy]]monster medic"},
		},
		"battle-royale": {
			ticketLine(0, "squads", "ada+bo", "", `,"no_fill":true`) + playersFor(40, "squads", "p", "", ""),
			func(m event) string { return fmt.Sprint(m.At, slices.Sorted(slices.Values(teamSizes(m)))) },
			[]string{"60 [2 4 4 4 4 4 4 4 4 4 4]"},
		},
		"co-op": {
			ticketLine(0, "co-op", "ada+bo+cy", `,"skill":1200,"roles":["fighter"],"attributes":{"difficulty":"hard"}`, ""),
			func(m event) string {
				return fmt.Sprint(m.At, m.Teams, len(m.Bots), " ", m.Bots[0].Role, " ", *m.Bots[0].Skill)
			},
			[]string{"20 [[ada bo cy]] 1 healer 1200"},
		},
		"card-duel": {
			ticketLine(0, "duel", "pro", `,"skill":1850`, "") + ticketLine(120, "duel", "ada", `,"skill":1500`, "") + ticketLine(121, "duel", "bo", `,"skill":1510`, ""),
			func(m event) string { return fmt.Sprint(slices.Sorted(slices.Values(slices.Concat(m.Teams...)))) },
			[]string{"[ada bo]"},
		},
	}
	for name, example := range examples {
		t.Run(name, func(t *testing.T) {
			toml, err := os.ReadFile("../examples/" + name + ".toml")
			if err != nil {
				t.Fatal(err)
			}
			var out bytes.Buffer
			if _, err := Replay(parse(t, string(toml)), ReplayOptions{}, &out, Trace{name, strings.NewReader(example.trace)}); err != nil {
				t.Fatal(err)
			}
			var got []string
			for line := range bytes.Lines(out.Bytes()) {
				var e event
				if err := json.Unmarshal(line, &e); err != nil {
					t.Fatal(err)
				}
				if e.Event == "match" {
					got = append(got, example.tell(e))
				}
			}
			if !slices.Equal(got, example.want) {
				t.Errorf("got %q, want %q, from:\n%s", got, example.want, &out)
			}
		})
	}
}
