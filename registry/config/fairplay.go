package config

import "github.com/caucus/caucus/registry/model"

// readFairPlay reads the keys about players' conduct, which rest on the queue's others.
func (t queueTable) readFairPlay(at place, q *model.Queue) {
	q.EachMember = at.flag("ready_check_each", t.EachMember)
	q.FreshFor = at.duration("fresh_opponents_for", t.FreshFor, 0, 0, day)
	q.Cooldown = at.duration("cooldown", t.Cooldown, 0, 0, day)
	q.MaxCooldown = at.duration("max_cooldown", t.MaxCooldown, min(32*q.Cooldown, day), q.Cooldown, day)

	if q.EachMember && q.ReadyCheck == 0 {
		at.faultf("ready_check_each", "needs ready_check")
	}
	if q.FreshFor > 0 && q.Running != nil {
		at.faultf("fresh_opponents_for", "is for matches that start whole, not for a queue with running servers")
	} else if q.FreshFor >= q.Rules.Timeout {
		at.faultf("fresh_opponents_for", "must be shorter than the timeout (%v), but is %v", q.Rules.Timeout, q.FreshFor)
	}
	if q.Cooldown > 0 && q.ReadyCheck == 0 && !q.Ratings {
		at.faultf("cooldown", "needs ready_check, for those who decline, or ratings, for results that name leavers")
	} else if t.MaxCooldown.given && q.Cooldown == 0 {
		at.faultf("max_cooldown", "needs cooldown")
	}
}
