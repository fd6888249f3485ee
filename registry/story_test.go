package registry_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the stories with what happens now")

// A story is commands, each followed by what players and fleets then hear:
//
//	> register QUEUE PLAYERS [DATACENTER=MS | version=V | ticket=KEY | wait=S | skill=N | accept=MATCH]...
//	                         [also=QUEUE,... | map=VALUE,... | level=N | side=N | no_fill=true | ready_in=S | avoid=PLAYER,... | with=PLAYER,...]...
//	> estimate, with the same words
//	> repeat|hangup|withdraw, with the same words, as a gateway sends that player's last request again
//	> cancel QUEUE PLAYER
//	> advance TIME
//	> crash TIME     the leader dies, and a standby takes over that much later
//	> checkpoint     the same at once, with nothing to read but a checkpoint
//	> leave QUEUE MATCH PLAYER...
//	> explain|erase PLAYER
//	> reload FILE
//	> drain|undrain datacenter|queue|version NAME
//	> status
//
// PLAYERS is a name, a party such as ada+bo, or lone players such as p1..5. An offer goes by the id of its match.
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := &story{files: archive.Files, offers: map[string]offer{}, members: map[string][]model.Member{}, sayQueues: regexp.MustCompile(`also=|map=`).Match(archive.Comment)}
			s.start(t, string(s.file("caucus.toml")), 0, s.retell)
			for line := range strings.Lines(string(archive.Comment)) {
				if command, ok := strings.CutPrefix(line, "> "); ok {
					s.told.WriteString(line)
					s.do(strings.Fields(command))
				} else if line == "\n" || strings.HasPrefix(line, "#") {
					s.told.WriteString(line)
				}
			}
			if *rewrite {
				archive.Comment = []byte(s.told.String())
				if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if s.told.String() != string(archive.Comment) {
				t.Errorf("the story went otherwise:\n%s", &s.told)
			}
		})
	}
}

// A story writes down all that is heard.
type story struct {
	rig
	files []txtar.File
	told  strings.Builder

	offers  map[string]offer          // by id
	members map[string][]model.Member // by ticket

	sayQueues bool // the story offers choices, so it matters which won
}

type offer struct {
	match   string
	members []model.Member
}

// accepting puts, in place of accept=MATCH, the id under which some players were offered that.
func (s *story) accepting(who string, settings []string) []string {
	player, _, _ := strings.Cut(who, "+")
	settings = slices.Clone(settings)
	for id, o := range s.offers {
		if i := slices.Index(settings, "accept="+o.match); i >= 0 && slices.ContainsFunc(o.members, func(m model.Member) bool { return m.ID == player }) {
			settings[i] = "accept=" + id
		}
	}
	return settings
}

func (s *story) file(name string) []byte {
	return s.files[slices.IndexFunc(s.files, func(f txtar.File) bool { return f.Name == name })].Data
}

func (s *story) do(words []string) {
	switch words[0] {
	case "estimate":
		s.estimate(words[1], registration(words[2], words[3:]))
	case "register":
		for _, who := range expand(words[2]) {
			if err := s.submit(words[1], who, registration(who, s.accepting(who, words[3:]))); err != nil {
				s.tell(who, api.Ticket{}, err)
			}
			s.advance(0)
		}
	case "cancel":
		q, _ := s.config.Queue(words[1])
		ticket, err := s.Cancel(q, api.Cancellation{Player: words[2]}, s.now)
		s.tell("cancel", ticket, err)
	case "leave":
		s.Result(words[1], &api.Result{Match: words[2], Leavers: words[3:]}, s.now)
	case "repeat", "hangup", "withdraw":
		q, _ := s.config.Queue(words[1])
		request, _ := wire.Registration(s.config, q, registration(words[2], words[3:]))
		if request.Repeat = true; words[0] == "hangup" {
			s.HangUp(request, words[2], s.now)
		} else if words[0] == "withdraw" {
			s.Withdraw(request, words[2], s.now)
		} else if err := s.Register(request, words[2], nil, s.now); err != nil {
			s.tell(words[2], api.Ticket{}, err)
		}
	case "explain":
		for _, x := range s.Explain(api.Inquiry{ID: words[1]}, s.now) {
			fmt.Fprintf(&s.told, "%s: %s\n", x.Queue, x.Ticket.Blocker.Text)
		}
	case "erase":
		s.Erase(words[1], s.now)
	case "checkpoint":
		s.failOverFromCheckpoint()
	case "advance":
		s.advance(must(time.ParseDuration(words[1])))
	case "crash":
		s.now += must(time.ParseDuration(words[1]))
		s.failOver()
	case "reload":
		s.config = must(config.Parse(words[1], s.file(words[1])))
		s.Reconfigure(s.config, s.now)
	case "drain", "undrain":
		request := api.DrainRequest{Undo: words[0] == "undrain"}
		*map[string]*string{"datacenter": &request.Datacenter, "queue": &request.Queue, "version": &request.Version}[words[1]] = words[2]
		if _, err := s.Drain(request, s.now); err != nil {
			s.tell("drain", api.Ticket{}, err)
		}
	case "status":
		s.status()
	default:
		s.t.Fatalf("no such command: %q", words)
	}
	s.advance(0)
}

func expand(players string) (names []string) {
	m := regexp.MustCompile(`^(\D+)(\d+)\.\.(\d+)$`).FindStringSubmatch(players)
	if m == nil {
		return []string{players}
	}
	for i := must(strconv.Atoi(m[2])); i <= must(strconv.Atoi(m[3])); i++ {
		names = append(names, m[1]+strconv.Itoa(i))
	}
	return names
}

func isComma(r rune) bool { return r == ',' }

func registration(who string, settings []string) []byte {
	r, member := api.Registration{Version: "1"}, api.Member{Pings: map[string]float64{}}
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "version":
			r.Version = value
		case "ticket":
			r.Ticket = value
		case "accept":
			r.Accept = value
		case "wait":
			r.Wait = must(strconv.ParseFloat(value, 64))
		case "ready_in":
			r.ReadyIn = new(must(strconv.ParseFloat(value, 64)))
		case "side":
			r.Sides = append(r.Sides, must(strconv.Atoi(value)))
		case "no_fill":
			r.NoFill = must(strconv.ParseBool(value))
		case "also":
			r.Also = append([]string{}, strings.FieldsFunc(value, isComma)...)
		case "with":
			r.With = strings.Split(value, ",")
		case "roles":
			member.Roles = strings.Split(value, ",")
		case "avoid":
			member.Avoid = append([]string{}, strings.FieldsFunc(value, isComma)...)
		case "platform", "plaftorm", "map", "language", "level", "hidden.trust":
			choices := strings.Split(value, ",")
			member.Attributes = member.Attributes.With(api.Attributes{key: api.AnyOf(choices[0], choices[1:]...)})
		case "skill":
			member.Skill = new(must(strconv.ParseFloat(value, 64)))
		default:
			member.Pings[key] = must(strconv.ParseFloat(value, 64))
		}
	}
	for member.Player = range strings.SplitSeq(who, "+") {
		r.Party = append(r.Party, member)
	}
	if len(r.Party) == 1 {
		r.Player, r.Pings, r.Skill, r.Attributes, r.Avoid, r.Party = member.Player, member.Pings, member.Skill, member.Attributes, member.Avoid, nil
		r.Roles = member.Roles
	}
	return must(json.Marshal(r))
}

func (s *story) estimate(queue string, body []byte) {
	q, _ := s.config.Queue(queue)
	request, err := wire.Registration(s.config, q, body)
	var estimate api.Estimate
	if err == nil {
		estimate, err = s.Estimate(request, s.now)
	}
	if err != nil {
		s.tell("estimate", api.Ticket{}, err)
		return
	}
	fmt.Fprintf(&s.told, "estimate: %s in %q at %v ms, ignoring %v\n", estimate.Queue, estimate.Datacenter, estimate.Ping, estimate.IgnoredQueues)
}

func (s *story) retell(page *journal.Page) {
	for _, record := range page.Records {
		switch record := record.(type) {
		case *ledger.Queued:
			s.members[record.Ticket] = record.Members
		case *ledger.Proposed:
			for i, id := range record.Offers {
				s.offers[id] = offer{record.Match.ID, s.members[record.Tickets[i]]}
			}
		}
	}
	for _, reply := range page.Replies {
		s.tell(reply.Inbox, reply.Ticket, nil)
	}
	for e := range page.Outcomes() {
		if e.State == api.Expired || e.State == api.Failed {
			fmt.Fprintf(&s.told, "(%s %s at %v: %s)\n", e.Tickets[0].Players, e.State, e.At.Round(time.Millisecond), e.Reason)
		}
	}
	for _, a := range page.Allocations {
		fmt.Fprintf(&s.told, "%s: host %s, %v\n", a.Datacenter, a.ID, s.teamsOf(a))
		if a.Bots != nil {
			fmt.Fprintf(&s.told, "with bots %s\n", must(json.Marshal(a.Bots)))
		}
	}
}

func (s *story) tell(who string, t api.Ticket, err *api.Error) {
	if err != nil {
		fmt.Fprintf(&s.told, "%s: %v\n", who, err)
		return
	}
	fmt.Fprintf(&s.told, "%s: %s %s after %vs", who, t.ID, t.State, t.Waited)
	if t.Match != nil {
		fmt.Fprintf(&s.told, ", %s in %s", t.Match.ID, t.Match.Datacenter)
		if s.sayQueues {
			fmt.Fprintf(&s.told, " for %s %v", t.Match.Queue, t.Match.Attributes)
		}
	}
	if len(t.IgnoredQueues) > 0 {
		fmt.Fprintf(&s.told, ", not in %v", t.IgnoredQueues)
	}
	if len(t.IgnoredFields) > 0 {
		fmt.Fprintf(&s.told, ", without the new %v", t.IgnoredFields)
	}
	if c := t.ReadyCheck; c != nil && c.Accepted {
		fmt.Fprintf(&s.told, ", ready for %s with %d of %d", s.offers[c.Match].match, c.Ready, c.Players)
	} else if c != nil {
		fmt.Fprintf(&s.told, ", offered %s for %vs", s.offers[c.Match].match, c.Within)
	}
	if (t.State == api.Queued || t.State == api.Cancelled) && t.Reason != "" {
		fmt.Fprintf(&s.told, ", %s", t.Reason)
	}
	if len(t.Ignored) > 0 {
		fmt.Fprintf(&s.told, ", ignoring %v", t.Ignored)
	}
	fmt.Fprintln(&s.told)
}

func (s *story) status() {
	status := s.Status(s.now)
	for _, d := range status.Datacenters {
		fmt.Fprintf(&s.told, "%s: %s, %d waiting, %d placed at %v ms (+%v)\n", d.Name, d.Health, d.Waiting, d.Players, d.Ping, d.ExtraPing)
	}
	for _, q := range status.Queues {
		fmt.Fprintf(&s.told, "%s: %d waiting, oldest %vs, median wait %vs, %d matched, %d cancelled, %d expired, %d failed\n",
			q.Name, q.Waiting, q.Oldest, q.WaitP50, q.Matched, q.Cancelled, q.Expired, q.Failed)
	}
}

// teamsOf puts teams in order where only chance tells them apart, so that no story depends on it.
func (s *story) teamsOf(a *api.Allocation) [][]string {
	if q, _ := s.config.Queue(a.Queue); q == nil || q.Rules.Lineup.TeamSizes != nil || a.Bots != nil {
		return a.Teams
	}
	return slices.SortedFunc(slices.Values(a.Teams), slices.Compare)
}
