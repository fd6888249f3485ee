package runoff

import (
	"cmp"
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/forecast"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// workPerStep converts the steps of a lineup.Builder to units of work.
const workPerStep = 8

// A proposal is a group that could play: a legal lineup, whose surplus is not negative.
type proposal struct {
	voters []*voter // the anchor first; empty for no proposal
	lineup lineup.Lineup
	worth
}

// A worth ranks groups: the fuller is better, and then the one with the greater surplus.
type worth struct {
	seats   int
	surplus cost // known only in waves
}

func (a worth) compare(b worth) int {
	return cmp.Or(a.seats-b.seats, cmp.Compare(a.surplus, b.surplus))
}

// A finder looks for proposals among the voters for one datacenter, an anchor at a time.
// It reuses its memory, so that only a match allocates.
type finder struct {
	*pacer
	rules            *Rules
	rolls            []roll      // only for who waits at each home
	popularity       *popularity // nil until tickets list several values, and every voter's are known
	builder          *lineup.Builder
	waves            *forecast.Waves
	wishes           bool // see Rules.wishes
	ownWishes        bool // some are not for skill
	anchorsFailAlike bool // if their numbers and values are alike, whatever their waits and their pings

	foresight

	// The search, and what has been worked out for it so far.
	id          datacenter.ID
	searched    []*voter // oldest first
	ranked      []*voter
	roleGroups  []roleGroup
	bandResults []bandResult
	noSurplus   bool // no group with visitors in it is worth playing

	// The anchor.
	attempt                               attempt
	narrowing                             narrowing
	company                               rules.Company // being weighed, where there are wishes
	profiles                              []*rules.Profile
	locals, field, closest, listed, group []*voter
	parties                               []*rules.Party
	ranking                               []rankedVoter
	homes                                 []homeTally
	arrivals                              []arrival
	slacks                                []cost
	knapsack                              knapsack
}

func newFinder(r *Rules, pace *pacer, rolls []roll, waves *forecast.Waves) finder {
	l := &r.Lineup
	return finder{
		pacer: pace, rules: r, rolls: rolls, waves: waves, builder: lineup.NewBuilder(l), roleGroups: roleGroups(l), wishes: r.wishes(), ownWishes: l.OwnWishes(),
		anchorsFailAlike: l.MaxPingGap == 0 && !slices.ContainsFunc(l.Share, func(s rules.Share) bool { return s.DropAfter > 0 }) &&
			!slices.ContainsFunc(l.Near, func(n rules.Near) bool { return n.DropAfter > 0 }),
	}
}

// begin turns to the voters for another datacenter.
func (f *finder) begin(id datacenter.ID, voters []*voter) {
	f.id, f.searched = id, voters
	f.ranked, f.noSurplus, f.bandResults = f.ranked[:0], false, f.bandResults[:0]
	for i := range f.roleGroups {
		g := &f.roleGroups[i]
		g.takers, g.unlisted = g.takers[:0], len(voters)
	}
}

// An attempt looks for one anchor's group, by making a series of offers to the
// builder of lineups.
type attempt struct {
	anchor    *voter // nil between attempts
	younger   []*voter
	offers    []offer // those not yet finished
	offered   int     // how many of field have been offered to the builder; zero between offers
	building  bool    // all have, and it is at work
	narrowing bool    // it has other values of the attributes to try
	// exhaustive is set in a sweep. The builder then sees the closest in skill
	// first, and the rest page by page.
	exhaustive bool

	field []*voter          // of the present offer, anchor first
	list  *lineup.Shortlist // nil if the field needed none
	best  int               // how many of the finder's field make the group with the greatest surplus; zero until it is gathered
}

// An offer is a choice of voters from which to build a lineup.
type offer uint8

const (
	offerLocals offer = iota // those at home give up no ping, so only their wishes need be weighed
	offerBest                // the group with the greatest surplus
	offerSome                // that group, and a third of the others
	offerAll
)

var (
	// A lineup may need others than the best group, for their roles or their skill.
	// If those cost too much ping, it is offered fewer of them, and then none.
	allFirst = []offer{offerAll, offerSome, offerBest}
	// Where there are wishes, a lineup that the builder prefers is seldom the
	// cheapest, so it is offered the best group first and then more.
	bestFirst      = []offer{offerBest, offerSome, offerAll}
	bestThenLocals = slices.Concat(bestFirst, onlyLocals)
	onlyLocals     = []offer{offerLocals}
	localsFirst    = slices.Concat(onlyLocals, allFirst)
	localsLast     = slices.Concat(allFirst, onlyLocals)
)

// startAttempt begins to look for a group of the voter at some place and younger ones,
// unless a role has too few takers.
func (f *finder) startAttempt(place int, exhaustive bool) {
	if !f.rolesFillable(place) {
		return
	}
	f.attempt = attempt{anchor: f.searched[place], younger: f.searched[place+1:], exhaustive: exhaustive, narrowing: f.popularity != nil}
	if f.attempt.narrowing {
		f.startNarrowing()
	} else {
		f.planOffers(f.attempt.younger)
	}
}

// startUnweighed begins to look for any lineup of the first voter and the others.
func (f *finder) startUnweighed(id datacenter.ID, voters []*voter, exhaustive bool) {
	f.id, f.locals, f.attempt = id, voters, attempt{anchor: voters[0], offers: onlyLocals, exhaustive: exhaustive}
}

// planOffers decides what to offer the builder of some younger voters.
func (f *finder) planOffers(younger []*voter) {
	anchor, id := f.attempt.anchor, f.id
	f.locals = append(f.locals[:0], anchor)
	locals, seats, enough := anchor.size, anchor.size, math.MaxInt
	if f.wishes && !f.ownWishes {
		enough = f.rules.Lineup.Size() // the locals are not offered
	}
	for _, v := range younger {
		if f.work += 2; anchor.indexes(v) && (!anchor.unindexed || anchor.acceptsRest(v)) {
			seats += v.size
			if v.home == id && v.holds == anchor.holds {
				f.locals, locals = append(f.locals, v), locals+v.size
			}
			if seats >= enough {
				break
			}
		}
	}

	// The locals go first, in their order, unless visitors would make a fuller match.
	offers := localsLast
	switch fewest := f.rules.Lineup.Fewest(f.now, &anchor.Party); {
	case seats < fewest:
		return
	case f.wishes && anchor.home == id && locals >= fewest && f.ownWishes:
		offers = bestThenLocals
	case f.wishes, f.inWaves() && (anchor.home != id || locals < fewest):
		offers = bestFirst
	case anchor.home != id || locals < fewest:
		offers = allFirst
	case f.inWaves() && seats > fewest:
		offers = bestThenLocals
	case locals == seats:
		offers = onlyLocals
	case locals >= f.rules.Lineup.Size():
		offers = localsFirst
	}
	f.attempt.offers, f.attempt.best = offers, 0
}

// resumeAttempt goes on with the attempt, if there is one, and puts any group
// that it finds into a proposal. It calls skipped whenever it leaves candidates untried.
func (f *finder) resumeAttempt(into *proposal, skipped func()) (found, done bool) {
	a := &f.attempt
	for !found && (len(a.offers) > 0 || a.narrowing) {
		if f.overBudget() {
			return false, false
		}
		if len(a.offers) == 0 {
			f.narrow(skipped)
			continue
		}
		if a.offered == 0 {
			f.makeOffer()
			continue
		}
		if !a.building && !f.resumeListing() || !f.resumeBuild() {
			return false, false
		}
		switch {
		case len(f.group) > 0:
			found = f.facesBots() || f.worthPlaying(f.group, a.offers[0] == offerLocals)
			a.offers = a.offers[1:]
		case a.list != nil && a.exhaustive && a.list.NextPage():
			f.startListing()
		default:
			if a.list != nil && !a.exhaustive && a.list.Hides() {
				skipped()
			}
			a.giveUpOffer()
		}
	}
	if found {
		f.propose(into)
	}
	a.anchor, a.offers, a.narrowing = nil, nil, false
	return found, true
}

func (f *finder) propose(into *proposal) {
	var w worth
	for _, v := range f.group {
		w.seats += v.size
	}
	if f.inWaves() {
		w.surplus = f.surplus(f.group)
	}
	*into = proposal{append(into.voters[:0], f.group...), f.builder.Lineup(), w}
}

// facesBots reports whether the anchor will have bots for any seats that are left. A legal
// human comes first, so its group need not be worth the ping.
func (f *finder) facesBots() bool {
	r := &f.rules.Lineup
	return r.Bots && r.Fewest(f.now, &f.attempt.anchor.Party) < r.Size()
}

// giveUpOffer drops an offer that has no lineup, and the narrower ones after it.
func (a *attempt) giveUpOffer() {
	failed := a.offers[0]
	a.offers = a.offers[1:]
	for len(a.offers) > 0 && offerLocals < a.offers[0] && a.offers[0] < failed {
		a.offers = a.offers[1:]
	}
}

// makeOffer starts the builder on the attempt's next offer, or else drops it.
func (f *finder) makeOffer() {
	a := &f.attempt
	if a.best == 0 && a.offers[0] != offerLocals {
		if f.wishes {
			a.best = f.gatherByWishes(a.anchor)
		} else {
			a.best = f.gatherWidely(a.anchor)
		}
		if a.field = nil; a.best == 0 {
			a.offers = a.offers[len(allFirst):]
			return
		}
	}
	field := f.locals
	switch a.offers[0] {
	case offerBest:
		field = f.field[:a.best]
	case offerSome:
		field = f.field[:a.best+(len(f.field)-a.best)/3]
	case offerAll:
		field = f.field
	}
	if a.offers[0] != offerLocals && len(field) == len(a.field) { // the same as the last
		a.offers = a.offers[1:]
		return
	}
	a.field, a.list = field, nil
	if a.exhaustive && len(f.rules.Lineup.Near) > 0 {
		f.closest = f.rank(f.closest[:0], field, func(v *voter) cost { return -cost(1000 * math.Abs(v.profile.At[0]-a.anchor.profile.At[0])) })
		a.field = f.closest
	}
	if len(field) > f.rules.Lineup.Size() {
		a.list = f.builder.Shortlist(f.now, a.anchor.window.At(f.id), &a.anchor.Party)
	}
	f.startListing()
}

// gatherWidely puts in f.field all the younger voters that the anchor accepts,
// visitors included. The group with the greatest surplus comes first, and it
// returns that group's length, or zero if none is worth playing.
func (f *finder) gatherWidely(anchor *voter) int {
	if len(f.ranked) == 0 && !f.noSurplus {
		if f.noSurplus = !f.mightGain(); f.noSurplus {
			return 0
		}
		f.ranked = f.rank(f.ranked, f.searched, f.preference)
		f.field = append(f.field[:0], f.ranked...)
		// If all accept one another, the best group of all bounds each anchor's.
		f.noSurplus = !f.rules.Lineup.Splits() && f.rules.Lineup.MinPlayers == 0 && f.ranksBySurplus() && f.pick(f.field, false) == 0
	}
	if f.noSurplus {
		return 0
	}
	f.work += 4 * len(f.ranked)
	f.field = append(f.field[:0], anchor)
	for _, v := range f.ranked {
		if f.suits(anchor, v) && anchor.queued.before(v.queued) {
			f.field = append(f.field, v)
		}
	}
	return f.pick(f.field, true)
}

// ranksBySurplus reports whether those with the most slack at a home also bring the most to
// a group, as they do if their stakes are equal. In a crowd that is near enough.
func (f *finder) ranksBySurplus() bool {
	if len(f.ranked) >= crowdedRoll {
		return true
	}
	f.work += 4 * len(f.ranked)
	return !slices.ContainsFunc(f.ranked, func(v *voter) bool {
		first := slices.IndexFunc(f.ranked, func(u *voter) bool { return u.line == v.line })
		return f.ranked[first].stake != v.stake
	})
}

// accepts reports whether u is within v's window, and their values might let them meet.
// The tightest loops spell it out, so that the compiler inlines the first half.
func (v *voter) accepts(u *voter) bool { return v.indexes(u) && (!v.unindexed || v.acceptsRest(u)) }

// indexes goes by the first Near rule and the firm Share rules.
func (v *voter) indexes(u *voter) bool {
	return v.window.Spans[0].Has(u.profile.At[0]) && (v.circle == u.circle || !v.strict && !u.strict)
}

func (v *voter) acceptsRest(u *voter) bool {
	if !v.window.Has(&u.profile.At) {
		return false
	}
	for rule, keys := range v.profile.Keys {
		if v.window.Shares(rule) && !slices.ContainsFunc(keys, func(key rules.Key) bool { return slices.Contains(u.profile.Keys[rule], key) }) {
			return false
		}
	}
	return true
}

func (f *finder) startListing() {
	a := &f.attempt
	f.listed, f.parties, a.offered = append(f.listed[:0], a.anchor), append(f.parties[:0], &a.anchor.Party), 1
}

// resumeListing picks the builder's candidates from the attempt's field. If it
// finishes it starts the builder, and reports true.
func (f *finder) resumeListing() bool {
	a, r := &f.attempt, &f.rules.Lineup
	// Reading a player's traits takes much longer than the rest.
	perPlayer := 10
	if r.Roles != nil || len(r.Share) > 0 {
		perPlayer = 50
	}
	for ; a.offered < len(a.field) && (a.list == nil || !a.list.Full()); a.offered++ {
		if f.overBudget() {
			return false
		}
		v := a.field[a.offered]
		f.work += 2
		if len(a.field) > r.Candidates() && (!a.anchor.accepts(v) || a.list != nil && !a.exhaustive && a.list.Overflows(f.kindOf(v))) {
			continue
		}
		f.work += perPlayer * v.size
		if a.list == nil || a.list.Offer(&v.Party) {
			f.listed, f.parties = append(f.listed, v), append(f.parties, &v.Party)
			f.work += perPlayer * v.size
		}
	}
	f.builder.Start(f.now, a.anchor.window.At(f.id), f.parties)
	f.work += workPerStep * f.builder.Steps()
	a.building = true
	return true
}

// kindOf works a voter's kind out only once after each review, and only if it is in a crowd.
func (f *finder) kindOf(v *voter) lineup.Kind {
	if v.kind == 0 {
		f.work += 30 * v.size
		v.kind = f.rules.Lineup.KindOf(f.now, &v.Party)
	}
	return v.kind
}

// resumeBuild reports whether the builder has finished. If so it leaves the lineup's
// voters in f.group, which is empty if there is none.
func (f *finder) resumeBuild() bool {
	a, before := &f.attempt, f.builder.Steps()
	done := f.builder.Resume(f.workLeft()/workPerStep + 1)
	f.work += workPerStep * (f.builder.Steps() - before)
	if !done {
		return false
	}
	chosen, _ := f.builder.Result()
	a.offered, a.building, f.group = 0, false, f.group[:0]
	for _, i := range chosen {
		f.group = append(f.group, f.listed[i])
	}
	return true
}
