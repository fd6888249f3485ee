package rules_test

import (
	"math"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

func speaking(languages ...string) *rules.Party {
	return &rules.Party{Players: []rules.Player{{Traits: &rules.Traits{Choices: []rules.Choice{{Values: languages}}}}}}
}

func TestAWishCostsThePartOfTheOthersWhoLackTheValue(t *testing.T) {
	set := &rules.Set{Share: []rules.Share{{Name: "language", Ms: 30, DropAfter: rules.Drop(time.Minute)}}}
	easy := speaking("is")
	easy.Players[0].Traits.Choices[0].CrossPlay = true
	for name, c := range map[string]struct {
		match  []*rules.Party
		waited time.Duration
		want   []float64
	}{
		"a duel":         {[]*rules.Party{speaking("fr"), speaking("en")}, 0, []float64{30, 30}},
		"dropped":        {[]*rules.Party{speaking("fr"), speaking("en")}, time.Minute, []float64{0, 0}},
		"a stranger":     {[]*rules.Party{speaking("is"), speaking("en"), speaking("en"), speaking("en")}, 0, []float64{30, 10, 10, 10}},
		"a list":         {[]*rules.Party{speaking("fr", "en"), speaking("fr"), speaking("en"), speaking("en")}, 0, []float64{10, 20, 10, 10}},
		"with no wishes": {[]*rules.Party{speaking(""), easy, speaking("is"), speaking("")}, 0, []float64{0, 0, 20, 0}},
	} {
		var profiles []*rules.Profile
		for _, p := range c.match {
			profiles = append(profiles, &rules.Profile{Keys: set.Keys(p), Seats: 1})
		}
		var company rules.Company
		company.Gather(set, c.waited, profiles)
		unpaid := 0.0
		for i, p := range c.match {
			var others rules.Game
			for _, other := range c.match {
				if other != p {
					others.Everyone.Players = append(others.Everyone.Players, other.Players...)
				}
			}
			inNew, onServer := company.Lack(profiles[i]), set.Price(c.waited, p, &others)
			if math.Abs(inNew-c.want[i]) > 1e-9 || math.Abs(onServer-c.want[i]) > 1e-9 {
				t.Errorf("%s: player %d pays %v in a new match and %v on a server, want %v", name, i, inNew, onServer, c.want[i])
			}
			unpaid += c.want[i] - company.Burden(profiles[i])
		}
		if math.Abs(unpaid) > 1e-9 {
			t.Errorf("%s: the burdens are %v short of the prices", name, unpaid)
		}
	}
}

func TestStoredHashesDoNotChange(t *testing.T) {
	set := &rules.Set{Share: []rules.Share{{Name: "map"}, {Name: "language", Ms: 30}}}
	if circle, strict := set.Circle(speaking("dust")); circle != 0xc83ae4e39970b673 || !strict || rules.KeyOf(1, "fr") != 0x519c883949648b65 {
		t.Errorf("the circle is %#x, and the key %#x", circle, rules.KeyOf(1, "fr"))
	}
}
