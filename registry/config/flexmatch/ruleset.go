package flexmatch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/caucus/caucus/internal/text"
)

// A ruleSet is one of FlexMatch's, and what has been found in it.
type ruleSet struct {
	name        string
	definitions []*object // of teams
	attributes  []*attribute
	rules       []*object
	algorithm   *object
	expansions  []*expansion

	objects []*object
	notes   []Note
	noted   map[Note]bool
	faults  []error
}

// An attribute is one of playerAttributes.
type attribute struct {
	*object
	name, kind string
	used       bool
}

func newRuleSet() *ruleSet { return &ruleSet{noted: map[Note]bool{}} }

func readRuleSets(data []byte, unnamed string) (sets []*ruleSet, err error) {
	value, err := parse(data)
	if err != nil {
		return nil, err
	}
	file := newRuleSet()
	root := file.object("", value)
	if !root.has("RuleSets") {
		return []*ruleSet{readRuleSet(value, "", unnamed)}, nil
	}
	for _, entry := range root.list("RuleSets") {
		literal, _ := entry.take("RuleSetBody").(hujson.Literal)
		body, err := parse([]byte(literal.String()))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.partOf("RuleSetBody"), err)
		}
		sets = append(sets, readRuleSet(body, entry.text("RuleSetName"), unnamed))
	}
	if len(sets) == 0 {
		root.refuse("RuleSets", "is empty")
	}
	return sets, errors.Join(file.faults...)
}

func readRuleSet(value hujson.Value, name, unnamed string) *ruleSet {
	s := newRuleSet()
	root := s.object("", value)
	s.name = cmp.Or(nameFor(name), nameFor(root.text("name")), nameFor(unnamed), "imported")
	if version, given := root.number("ruleLanguageVersion"); given && version != 1 {
		root.refuse("ruleLanguageVersion", "must be 1.0")
	}
	if s.definitions = root.list("teams"); len(s.definitions) == 0 && len(s.faults) == 0 {
		root.refuse("teams", "is missing or empty, so this is no FlexMatch rule set")
	}
	for _, o := range root.list("playerAttributes") {
		o.take("default") // whatever uses the attribute says what becomes of that
		s.attributes = append(s.attributes, &attribute{object: o, name: o.text("name"), kind: o.word("type")})
	}
	s.rules = root.list("rules")
	s.algorithm = s.object("algorithm", hujson.Value{Value: cmp.Or[hujson.ValueTrimmed](root.take("algorithm"), &hujson.Object{})})
	for _, o := range root.list("expansions") {
		s.readExpansion(o)
	}
	return s
}

// attribute returns the one that a rule names. If it is not declared, the rule set is refused.
func (s *ruleSet) attribute(rule *object, name string) *attribute {
	if i := slices.IndexFunc(s.attributes, func(a *attribute) bool { return text.Same(a.name, name) }); i >= 0 {
		return s.attributes[i]
	}
	rule.refuse("", "names the attribute %q, which playerAttributes lacks", name)
	return &attribute{object: rule, name: name}
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// nameFor returns the nearest that Caucus allows, which may be "".
func nameFor(name string) string {
	return fmt.Sprintf("%.64s", strings.Trim(notInNames.ReplaceAllString(name, "-"), "-"))
}
