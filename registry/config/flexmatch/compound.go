package flexmatch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/text"
)

// maxWays is how many queues one ticket can be in.
const maxWays = 16

// ways are alternatives, each of which is rules that must all hold.
type ways [][]*object

func (a ways) and(b ways) (both ways) {
	for _, x := range a {
		for _, y := range b {
			both = append(both, slices.Concat(x, slices.DeleteFunc(slices.Clone(y), func(rule *object) bool { return slices.Contains(x, rule) })))
		}
	}
	return both
}

// alternatives multiplies out the compound rules. A rule that one of them names binds only through it.
func (s *ruleSet) alternatives() ways {
	meaning, named := map[*object]ways{}, map[*object]bool{}
	for i, rule := range s.rules {
		meaning[rule] = ways{{rule}}
		if rule.word("type") == "compound" {
			st := statement{rule: rule, earlier: s.rules[:i], meaning: meaning, named: named, tokens: tokenPattern.FindAllString(rule.text("statement"), -1)}
			if meaning[rule] = st.term(); len(st.tokens) > 0 {
				st.malformed()
			}
		}
	}
	all := ways{nil}
	for _, rule := range s.rules {
		if both := all.and(meaning[rule]); !named[rule] && (len(both) == 0 || len(both) > maxWays) {
			rule.lose(`Caucus has "and", and "or" for up to %d alternatives, but no "not" or "xor"`, maxWays)
		} else if !named[rule] {
			all = both
		}
	}
	for _, rule := range s.rules {
		if !rule.lost && rule.word("type") != "compound" && !slices.ContainsFunc(all, func(way []*object) bool { return slices.Contains(way, rule) }) {
			rule.lose("it binds only through a compound rule that was not carried over")
		}
	}
	return all
}

var tokenPattern = regexp.MustCompile(`[(),]|[^(),\s]+`)

// A statement is what is left to read of a compound rule's.
type statement struct {
	rule    *object
	tokens  []string
	earlier []*object
	meaning map[*object]ways
	named   map[*object]bool
}

// term reads a rule's name, or a call. It returns nil for one that queues cannot express.
func (st *statement) term() ways {
	if len(st.tokens) == 0 {
		return st.malformed()
	}
	word := st.tokens[0]
	if st.tokens = st.tokens[1:]; !st.skip("(") {
		return st.ruleNamed(word)
	}
	all := st.term()
	for st.skip(",") {
		switch next := st.term(); {
		case all == nil || next == nil || len(all)+len(next) > 2*maxWays:
			all = nil
		case strings.EqualFold(word, "and"):
			all = all.and(next)
		default:
			all = slices.Concat(all, next)
		}
	}
	if !st.skip(")") {
		return st.malformed()
	}
	if !strings.EqualFold(word, "and") && !strings.EqualFold(word, "or") {
		return nil
	}
	return all
}

func (st *statement) ruleNamed(name string) ways {
	i := slices.IndexFunc(st.earlier, func(rule *object) bool { return text.Same(rule.part, "rules["+name+"]") })
	if i < 0 {
		st.rule.refuse("statement", "names %q, which is no earlier rule", name)
		st.tokens = nil
		return nil
	}
	st.named[st.earlier[i]] = true
	return st.meaning[st.earlier[i]]
}

func (st *statement) skip(token string) bool {
	found := len(st.tokens) > 0 && st.tokens[0] == token
	if found {
		st.tokens = st.tokens[1:]
	}
	return found
}

func (st *statement) malformed() ways {
	if st.tokens = nil; len(st.rule.set.faults) == 0 {
		st.rule.refuse("statement", "must be like or(and(RuleA, RuleB), RuleC)")
	}
	return nil
}
