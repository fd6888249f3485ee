package terminal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/caucus/caucus/registry/api"
)

func explainPick(w *strings.Builder, pick *api.Pick) {
	switch {
	case len(pick.Servers) > 0:
		Say(w, "It joined a running server, the first of these:")
		writeServers(w, pick.Servers, pick.By, pick.NewServer)
	case pick.By == "own_seat":
		Say(w, "It went back to a running server that still had its seat.")
	case pick.By == "position":
		Say(w, "It joined a running server with players where it said that it would appear.")
	default:
		Say(w, "It named its server, or opened a private one.")
	}
}

func explainServer(w *strings.Builder, s *api.ServerRecord, pool string) {
	Say(w, "Server %s in %s, for %s", s.ID, cmp.Or(s.Datacenter, "an unknown datacenter"), pool+playing(s.Attributes))
	Say(w, "It is %s, with %d of %s taken.", s.State, len(s.Seats), Count(s.Capacity, "seat"))
	if s.Closed != "" {
		Say(w, "No search finds it: %s.", s.Closed)
	}
	if len(s.Banned) > 0 {
		Say(w, "It has banned %s.", strings.Join(s.Banned, ", "))
	}
	Say(w, "")
	if len(s.Seats) == 0 {
		return
	}
	t := NewTable(w, "TEAM", "PLAYER", "SEAT", "FOR")
	for _, seat := range s.Seats {
		state, since := "taken", "-"
		if seat.Reserved {
			state = "reserved"
		}
		if seat.For > 0 {
			since = Span(seat.For)
		}
		if seat.Role != "" {
			seat.Player += " (" + seat.Role + ")"
		}
		t.Row(strconv.Itoa(seat.Team+1), seat.Player, state, since)
	}
	t.Flush()
	Say(w, "")
}

// WriteRanking writes where a player would go, and the servers that would take them.
func WriteRanking(w *strings.Builder, r api.Ranking) {
	switch first := r.Servers[0].Server; r.By {
	case "own_seat":
		Say(w, "The player would go back to %s, which still has their seat.", first)
	case "position":
		Say(w, "The player would go to %s, which has players where they will appear.", first)
	case "join":
		Say(w, "The player would go to %s, which they named.", first)
	case "":
		Say(w, "The player would get a new server, since each of these costs more.")
	default:
		Say(w, "The player would go to %s.", first)
	}
	writeServers(w, r.Servers, r.By, r.NewServer)
}

// writeServers writes servers with each term of their scores, and how they were compared.
func writeServers(w *strings.Builder, servers []api.RankedServer, by string, alternative *api.NewServer) {
	headings := []string{"SERVER", "DATACENTER", "PLAYERS", "COST", "WORTH", "SCORE"}
	for _, signal := range servers[0].Signals {
		headings = append(headings, strings.ToUpper(signal.Name))
	}
	t := NewTable(w, headings...)
	for _, s := range servers {
		cells := []string{
			s.Server, s.Datacenter, fmt.Sprintf("%d/%d", s.Players, s.Capacity),
			fmt.Sprintf("%v ms", s.Cost), fmt.Sprintf("%.1f ms", s.Worth), fmt.Sprintf("%.3f", s.Score),
		}
		for _, signal := range s.Signals {
			cells = append(cells, fmt.Sprintf("%.3f x %v", signal.Value, signal.Weight))
		}
		t.Row(cells...)
	}
	t.Flush()
	switch by {
	case "score":
		Say(w, "The highest score wins.")
	case "cost":
		Say(w, "The highest score wins in each datacenter, and between datacenters the lowest cost less worth.")
	}
	if alternative != nil {
		Say(w, "A new server in %s would fill in about %s, so a seat may cost up to %v ms.", alternative.Datacenter, Span(alternative.Fill), alternative.Limit)
	}
}
