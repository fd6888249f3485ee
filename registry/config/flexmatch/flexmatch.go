// Package flexmatch writes the config for rule sets of Amazon GameLift's FlexMatch.
//
// Nothing is dropped in silence, and that does not depend on foresight: each property and each
// expansion must be taken by the code that carries it over, and whatever is left becomes a [Note].
package flexmatch

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/caucus/caucus/internal/escape"
	"github.com/caucus/caucus/registry/config"
)

const (
	// MaxFileSize has room for many rule sets of FlexMatch's own limit, which is 64 KiB.
	MaxFileSize = 1 << 20
	// maxListed bounds the players of a match, each list in a rule set, and the rule sets of a file.
	maxListed = 200
	// maxText bounds a name, an expression or a statement.
	maxText = 1024
)

// A Kind is what became of one part of a rule set.
type Kind string

// A rule set is carried over whole if none of its parts is lost or changed.
const (
	Lost    Kind = "not carried over"
	Changed Kind = "changed"
	Send    Kind = "to send" // the game's requests carry it in another way
)

// A Note is what a studio must know about one part.
type Note struct {
	Queue string
	Kind  Kind
	Part  string // as FlexMatch would name it, such as rules[FairTeams].maxDistance
	Text  string
}

func (n Note) String() string { return escape.Line(fmt.Sprintf("%s: %s: %s", n.Part, n.Kind, n.Text)) }

// Options are what a rule set does not say.
type Options struct {
	Queue       string // for a rule set that has no name
	Datacenters []string
}

// Import takes a rule set, or the list that `aws gamelift describe-matchmaking-rule-sets` prints.
// It returns a valid config, which has the notes as comments too.
func Import(data []byte, options Options) ([]byte, []Note, error) {
	sets, err := readRuleSets(data, options.Queue)
	if err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	out.WriteString("# One for each location to which players report a latency.\n")
	for _, name := range options.Datacenters {
		fmt.Fprintf(&out, "[[datacenter]]\nname = %q\n\n", name)
	}
	var notes []Note
	for _, set := range sets {
		queues := set.convert()
		if len(set.faults) > 0 {
			return nil, nil, errors.Join(set.faults...)
		}
		for _, kind := range []Kind{Lost, Changed, Send} {
			for _, note := range set.notes {
				if note.Queue = set.name; note.Kind == kind {
					notes = append(notes, note)
					fmt.Fprintln(&out, "#", note)
				}
			}
		}
		for _, q := range queues {
			q.write(&out)
		}
	}
	text := append(bytes.TrimSpace(out.Bytes()), '\n')
	if _, err := config.Parse("", text); err != nil {
		return nil, nil, refusal(err, text)
	}
	return text, notes, nil
}

// refusal quotes the lines at fault, since the user will never see the config that has them.
func refusal(err error, text []byte) error {
	faults, _ := errors.AsType[config.Faults](err)
	lines := strings.Split(string(text), "\n")
	all := []error{errors.New("it needs a config that Caucus would refuse")}
	for _, fault := range faults {
		all = append(all, fmt.Errorf("%s: %s", lines[max(fault.Line, 1)-1], fault.Message))
	}
	return errors.Join(all...)
}

// convert makes a queue for each way in which the rules can be met.
func (s *ruleSet) convert() (queues []*queue) {
	ways := s.alternatives()
	var names []string
	for i, rules := range ways {
		q := &queue{ruleSet: s, name: s.name}
		if len(ways) > 1 {
			q.name = fmt.Sprintf("%.60s-%d", s.name, i+1)
		}
		q.takeTeams()
		for _, rule := range rules {
			q.takeRule(rule)
		}
		q.takeAlgorithm()
		q.settleNumbers()
		queues, names = append(queues, q), append(names, q.name)
	}
	if len(names) > 1 {
		s.note(Send, "rules", `each side of an "or" is a queue: register for %s, with %s in "also"`, names[0], strings.Join(names[1:], " and "))
	}
	s.noteWhatIsLeft()
	return queues
}

func (s *ruleSet) noteWhatIsLeft() {
	for _, e := range s.expansions {
		if !e.taken {
			s.note(Lost, e.target.String(), "its expansion has no effect")
		}
	}
	for _, a := range s.attributes {
		if !a.used {
			s.note(Send, a.part, `no rule that was carried over uses it; for the game server, put it in "data"`)
		}
	}
	for _, o := range s.objects {
		for _, member := range o.members {
			if !member.taken && !o.lost {
				s.note(Lost, o.partOf(member.key), "Caucus has nothing like it")
			} else if member.repeated {
				s.note(Lost, o.partOf(member.key), "it is given twice, and only the last counts")
			}
		}
	}
}

func (s *ruleSet) note(kind Kind, part, format string, args ...any) {
	if note := (Note{Kind: kind, Part: part, Text: fmt.Sprintf(format, args...)}); !s.noted[note] {
		s.notes, s.noted[note] = append(s.notes, note), true
	}
}
