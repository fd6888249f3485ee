package rating

import (
	"math"
	"sort"
)

const (
	// lagScale is the lag of a rank behind its rating that multiplies the odds by e. It is Elo's.
	lagScale = 400 / math.Ln10
	// placementWeight multiplies the points of a placement match.
	placementWeight = 3
)

// Ranks say how a visible rank is earned. A rating predicts, and a rank rewards: it
// moves only by results. Its points are on the rating's scale, and drawn toward it.
type Ranks struct {
	Start      int // a newcomer's points
	Win        int // the points for winning an even match, once rank and rating agree
	Placements int // the matches that a player plays each season before they have a tier
	Tiers      []Tier
}

// A Tier is a named range of points. It ends where the next begins.
type Tier struct {
	Name string
	From int
}

// Tier returns the name of the tier that has these points, or "".
func (r *Ranks) Tier(points int) string {
	if above := sort.Search(len(r.Tiers), func(i int) bool { return points < r.Tiers[i].From }); above > 0 {
		return r.Tiers[above-1].Name
	}
	return ""
}

// Award returns the points that a match adds to a rank, once [Rate] has rated its
// player. A win always gains and a loss always costs, and a leaver pays the most that a loss can.
func (r *Ranks) Award(points int, placed bool, p Player) int {
	stake := 2 * float64(r.Win)
	if !placed {
		stake *= placementWeight
	}
	// The further a rank lags its rating, the less is expected of it.
	expected := logistic(math.Log(p.Expected/(1-p.Expected)) + (float64(points)-p.Skill)/lagScale)
	award := int(math.Round(stake * (p.Score - expected)))
	switch {
	case p.Left:
		return -int(stake)
	case p.Score == 1:
		return max(award, 1)
	case p.Score == 0:
		return min(award, -1)
	}
	return award
}
