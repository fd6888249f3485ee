package config

import (
	"math"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

const (
	defaultShard  = "main"
	maxAttributes = 16
	maxLeagues    = 100
)

type queueTable struct {
	Name        setting `toml:"name"`
	Shard       setting `toml:"shard"`
	ServerKind  setting `toml:"server_kind"`
	MaxPing     setting `toml:"max_ping"`
	Timeout     setting `toml:"timeout"`
	Lease       setting `toml:"lease"`
	Policy      setting `toml:"policy"`
	MsPerSecond setting `toml:"ms_per_second"`
	ReadyCheck  setting `toml:"ready_check"`
	EachMember  setting `toml:"ready_check_each"`
	FreshFor    setting `toml:"fresh_opponents_for"`
	Cooldown    setting `toml:"cooldown"`
	MaxCooldown setting `toml:"max_cooldown"`
	RejoinFor   setting `toml:"rejoin_for"`
	Events      setting `toml:"events"`
	Ratings     setting `toml:"ratings"`

	Teams          setting       `toml:"teams"`
	TeamSize       setting       `toml:"team_size"`
	TeamSizes      []setting     `toml:"team_sizes"`
	MaxParty       setting       `toml:"max_party"`
	AllowNoFill    setting       `toml:"allow_no_fill"`
	MinPlayers     setting       `toml:"min_players"`
	FillTime       setting       `toml:"fill_time"`
	MinTeams       setting       `toml:"min_teams"`
	EqualTeams     setting       `toml:"equal_teams"`
	SameRoles      setting       `toml:"same_roles"`
	Bots           setting       `toml:"bots"`
	LikePartiesFor setting       `toml:"like_parties_for"`
	AnyRoleAfter   setting       `toml:"any_role_after"`
	Attributes     []setting     `toml:"attributes"`
	Roles          []roleTable   `toml:"role"`
	Skill          *skillTable   `toml:"skill"`
	Leagues        *leaguesTable `toml:"leagues"`
	Ranks          *ranksTable   `toml:"ranks"`

	Mode    setting       `toml:"mode"`
	Servers *serversTable `toml:"servers"`
	World   *worldTable   `toml:"world"`
}

type skillTable struct {
	Range      setting `toml:"range"`
	MaxRange   setting `toml:"max_range"`
	WidenOver  setting `toml:"widen_over"`
	Mutual     setting `toml:"mutual"`
	TeamGap    setting `toml:"team_gap"`
	MaxTeamGap setting `toml:"max_team_gap"`
	MsPerSkill setting `toml:"ms_per_skill"`
	Adaptive   setting `toml:"adaptive"`
	Default    setting `toml:"default"`

	MaxPartySpread setting `toml:"max_party_spread"`
	BestWeight     setting `toml:"best_weight"`
}

type leaguesTable struct {
	Count        setting `toml:"count"`
	Reach        setting `toml:"reach"`
	MaxReach     setting `toml:"max_reach"`
	StretchAfter setting `toml:"stretch_after"`
}

func (t queueTable) read(at place) *model.Queue {
	mode := t.mode(at)
	t = t.withDefaultsOf(mode)
	q := &model.Queue{
		Name:       at.name("name", t.Name, ""),
		Shard:      strings.ToLower(at.name("shard", t.Shard, defaultShard)),
		Lease:      at.duration("lease", t.Lease, 30*time.Second, 0, day),
		ReadyCheck: at.duration("ready_check", t.ReadyCheck, 0, 0, 5*time.Minute),
		RejoinFor:  at.duration("rejoin_for", t.RejoinFor, 0, 0, day),
		Events:     at.flag("events", t.Events),
		Ratings:    at.flag("ratings", t.Ratings),
		Rules: runoff.Rules{
			MaxPing:     datacenter.PingOf(at.number("max_ping", t.MaxPing, 180, 1, 5000)),
			Timeout:     at.duration("timeout", t.Timeout, 5*time.Minute, 100*time.Millisecond, day),
			MsPerSecond: at.number("ms_per_second", t.MsPerSecond, 1, 0, 10_000),
			Lineup:      t.lineup(at, mode),
		},
	}
	if t.ServerKind.given {
		q.ServerKind = strings.ToLower(at.name("server_kind", t.ServerKind, ""))
	}
	if at.choice("policy", t.Policy, "runoff", "classic") == "classic" {
		q.Rules.Policy = runoff.Classic
	}
	if skill := q.Rules.Lineup.Skill; skill != nil && skill.MsPerSkill > 0 && q.Rules.Policy == runoff.Classic {
		at.table("skill").faultf("ms_per_skill", `needs policy = "runoff": the classic one trades nothing`)
	}
	if t.Skill != nil && t.Skill.Default.given {
		q.DefaultSkill = new(at.table("skill").number("default", t.Skill.Default, 0, -api.MaxSkill, api.MaxSkill))
	}
	if t.Leagues != nil {
		if !q.Ratings {
			at.faultf("leagues", "needs ratings = true")
		}
		q.Leagues, q.Rules.Lineup.Leagues = t.Leagues.read(at.table("leagues"))
	}
	if t.Ranks != nil {
		if !q.Ratings {
			at.faultf("ranks", "needs ratings = true")
		}
		q.Ranks = t.Ranks.read(at.table("ranks"))
	}
	if rules := q.Rules.Lineup; rules.MinPlayers > 0 && rules.FillTime >= q.Rules.Timeout {
		at.faultf("fill_time", "must be shorter than the timeout (%v), but is %v", q.Rules.Timeout, rules.FillTime)
	}
	q.AllowNoFill = t.allowsNoFill(at, mode, &q.Rules.Lineup)
	q.Running = t.running(at, mode, q)
	t.readFairPlay(at, q)
	return q
}

func (t queueTable) lineup(at place, mode string) lineup.Rules {
	rules := lineup.Rules{LikePartiesFor: at.duration("like_parties_for", t.LikePartiesFor, 0, 0, day)}
	t.readTeams(at, &rules)
	t.readShortMatches(at, mode, &rules)
	if len(t.Attributes) > maxAttributes {
		at.faultf("attributes", "has %d entries; the limit is %d", len(t.Attributes), maxAttributes)
	}
	for _, attribute := range t.Attributes {
		rules.Attributes = append(rules.Attributes, at.name("attributes", attribute, ""))
	}
	if t.Skill != nil {
		rules.Skill = t.Skill.read(at.table("skill"))
	}
	rules.Roles = t.roles(at, &rules)
	return rules
}

func (t skillTable) read(at place) *lineup.SkillRule {
	const widest = 2 * api.MaxSkill
	rule := &lineup.SkillRule{
		WidenOver:  at.duration("widen_over", t.WidenOver, 2*time.Minute, 0, day),
		MaxTeamGap: at.number("max_team_gap", t.MaxTeamGap, math.Inf(1), 0, widest),
		Adaptive:   at.flag("adaptive", t.Adaptive),
		MsPerSkill: at.number("ms_per_skill", t.MsPerSkill, 0, 0, 10),
		Range:      at.number("range", t.Range, 150, 0, widest),
		Mutual:     at.flag("mutual", t.Mutual),
		TeamGap:    at.limit("team_gap", t.TeamGap, widest),

		MaxPartySpread: at.limit("max_party_spread", t.MaxPartySpread, widest),
		BestWeight:     at.number("best_weight", t.BestWeight, 0, 0, 1),
	}
	rule.MaxRange = at.number("max_range", t.MaxRange, max(600, rule.Range), 0, widest)
	if !t.Range.given {
		rule.Range = min(rule.Range, rule.MaxRange)
	}
	if rule.MaxRange < rule.Range {
		at.faultf("max_range", "must not be under range (%v)", rule.Range)
	}
	if rule.MaxTeamGap < rule.TeamGap {
		at.faultf("max_team_gap", "must not be under team_gap (%v)", rule.TeamGap)
	}
	return rule
}

// read returns no rule unless a reach is given: leagues can be for show alone.
func (t leaguesTable) read(at place) (count int, rule *lineup.LeagueRule) {
	count = at.integer("count", t.Count, 9, 2, maxLeagues)
	if !t.Reach.given {
		if t.MaxReach.given || t.StretchAfter.given {
			at.faultf("reach", "is required with max_reach or stretch_after")
		}
		return count, nil
	}
	reach := at.integer("reach", t.Reach, 1, 0, maxLeagues)
	return count, &lineup.LeagueRule{
		Lowest:       1,
		Highest:      count,
		Reach:        reach,
		MaxReach:     at.integer("max_reach", t.MaxReach, min(reach+2, maxLeagues), reach, maxLeagues),
		StretchAfter: at.duration("stretch_after", t.StretchAfter, 30*time.Second, time.Second, day),
	}
}
