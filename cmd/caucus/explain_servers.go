package main

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/caucus/caucus/registry/api"
)

func explainPick(w *strings.Builder, pick *api.Pick) {
	switch {
	case len(pick.Servers) > 0:
		say(w, "It joined a running server, the first of these:")
		writeRanking(w, pick.Servers, pick.NewServer)
	case pick.By == "own_seat":
		say(w, "It went back to a running server that still had its seat.")
	case pick.By == "position":
		say(w, "It joined a running server with players where it said that it would appear.")
	default:
		say(w, "It named its server, or opened a private one.")
	}
}

func explainServer(w *strings.Builder, s *api.ServerRecord, pool string) {
	say(w, "Server %s in %s, for %s", s.ID, cmp.Or(s.Datacenter, "an unknown datacenter"), pool+playing(s.Attributes))
	say(w, "It is %s, with %d of %s taken.", s.State, len(s.Seats), count(s.Capacity, "seat"))
	if s.Closed != "" {
		say(w, "No search finds it: %s.", s.Closed)
	}
	if len(s.Banned) > 0 {
		say(w, "It has banned %s.", strings.Join(s.Banned, ", "))
	}
	say(w, "")
	if len(s.Seats) == 0 {
		return
	}
	t := newTable(w, "TEAM", "PLAYER", "SEAT", "FOR")
	for _, seat := range s.Seats {
		state, since := "taken", "-"
		if seat.Reserved {
			state = "reserved"
		}
		if seat.For > 0 {
			since = span(seat.For)
		}
		if seat.Role != "" {
			seat.Player += " (" + seat.Role + ")"
		}
		t.row(strconv.Itoa(seat.Team+1), seat.Player, state, since)
	}
	t.Flush()
	say(w, "")
}
