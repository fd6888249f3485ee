package lineup

import (
	"errors"
	"fmt"
	"math"
)

// Admit returns why p could never be seated under these rules, or nil.
// Every other function assumes that its parties were admitted.
func (r *Rules) Admit(p *Party) error {
	switch size := len(p.Players); {
	case size == 0:
		return errors.New("a party needs at least one player")
	case size > r.TeamSize:
		return fmt.Errorf("a party of %d does not fit on a team of %d", size, r.TeamSize)
	}
	return nil
}

// Plain reports whether any Size solo players without traits make a match.
func (r *Rules) Plain() bool {
	return r.Skill == nil && r.Roles == nil && r.Leagues == nil && len(r.Attributes) == 0
}

// CouldMeet reports whether a long enough wait would let anchor accept p.
func (r *Rules) CouldMeet(anchor, p *Party) bool {
	return r.Skill == nil || math.Abs(anchor.Skill()-p.Skill()) <= max(r.Skill.Range, r.Skill.MaxRange)
}
