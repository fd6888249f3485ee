package lineup

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/rules"
)

// An Explainer finds the rule that keeps a party out of every lineup. A failed search
// knows only where it gave up, which may be for a rule that made no difference. So an
// Explainer lifts the rules, and puts them back one by one until the party cannot play.
type Explainer struct {
	rules   *Rules
	ladder  *rules.Ladder
	builder Builder
	host    datacenter.ID
	now     time.Duration
	left    int // steps
	able    []*rules.Party
}

// NewExplainer returns an Explainer for r, which must not change afterwards.
func NewExplainer(r *Rules, ladder *rules.Ladder) *Explainer {
	return &Explainer{rules: r, ladder: ladder}
}

// Obstacle returns the rule that keeps p out of every lineup of some parties at a host, or None.
// They come oldest first, have seats enough, and p is one of them. It takes about so
// many steps at most, and returns how many are left. If they run out it goes by what
// stopped the search under all the rules.
func (x *Explainer) Obstacle(now time.Duration, host datacenter.ID, p *rules.Party, parties []*rules.Party, steps int) (_ Blocker, left int) {
	own, spare := slices.Index(parties, p), steps/3
	x.now, x.host, x.left = now, host, steps-spare
	guess := x.search(x.rules, own, parties)
	x.left += spare
	if guess == None {
		return None, x.left
	}
	if rule := x.rules.Divides(now-parties[0].Arrived, p); rule != rules.None {
		return BlockerOf(rule), x.left // lifting the rules splits the party, and would hide this
	}
	var inUse []Blocker
	for rule := TooFew; rule <= TeamGap; rule++ {
		if x.rules.uses(now, rule, parties) {
			inUse = append(inUse, rule)
		}
	}
	for i, rule := range inUse {
		if i == len(inUse)-1 {
			return rule, x.left
		}
		relaxed, place := x.rules.partiesUpTo(now, rule, parties, own)
		x.left -= 2 * len(relaxed)
		if blocked := x.search(x.rules.upTo(rule), place, relaxed) != None; x.left <= 0 {
			break
		} else if blocked {
			return rule, x.left
		}
	}
	return guess, x.left
}

// uses reports whether a rule could keep any of some parties out of a match.
func (r *Rules) uses(now time.Duration, rule Blocker, parties []*rules.Party) bool {
	switch rule {
	case TooFew:
		return r.MinPlayers > 0 && !r.fillsLater()
	case TeamGap:
		return r.Skill() != nil
	case Avoid:
		return slices.ContainsFunc(parties, func(p *rules.Party) bool { return r.Apart.Binds(now, p) })
	case PartySizes:
		return slices.ContainsFunc(parties, func(p *rules.Party) bool { return p.Seats() > 1 })
	case Side:
		return r.sided()
	case Roles:
		return r.Roles != nil
	case LikeParties:
		return r.LikePartiesFor > 0
	}
	return r.Has(rule.Rule())
}

// search returns None if the party at some place can play, with itself or an older one as
// the anchor. So it does if it runs out of steps before anything has gone wrong.
func (x *Explainer) search(r *Rules, own int, parties []*rules.Party) Blocker {
	p := parties[own]
	if !r.Anchored() && r.MinPlayers == 0 { // one anchor is as good as another
		return x.searchWith(r, p, p, parties)
	}
	blocker := x.searchWith(r, p, p, parties[own:])
	for i := 0; i < own && blocker != None && x.left > 0; i++ {
		if rule := x.searchWith(r, parties[i], p, parties[i:]); rule == None || rule > blocker {
			blocker = rule
		}
	}
	return blocker
}

// searchWith looks for a lineup that has both an anchor and p.
func (x *Explainer) searchWith(r *Rules, anchor, p *rules.Party, parties []*rules.Party) Blocker {
	b := &x.builder
	b.rules, x.left = r, x.left-4
	list := b.Shortlist(x.now, r.Window(x.now, anchor, x.ladder).At(x.host), anchor)
	if x.able = append(x.able[:0], anchor); p != anchor {
		if rule := list.terms.excludes(p); rule != None {
			return rule
		}
		x.able = append(x.able, p)
	}
	required := len(x.able)
	for _, other := range parties {
		if other != anchor && other != p && (len(parties) <= r.Candidates() || list.terms.compatible(p, other) && list.Offer(other)) {
			x.able = append(x.able, other)
		}
	}
	b.start(x.now, list.terms.Window, x.able, required)
	done := b.Resume(x.left)
	switch x.left -= 2*len(parties) + b.Steps(); {
	case !done && b.search.blocker == TooFew:
		return None
	case !done:
		return b.search.blocker
	case b.blocker == None && !slices.Contains(b.result, required-1):
		return TeamGap // a match of many teams has left it out as an outlier
	}
	return b.blocker
}
