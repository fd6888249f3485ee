package config

import (
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// The modes of a queue.
const (
	matchMode     = "match"
	backfillMode  = "backfill"
	dropInMode    = "drop-in"
	openWorldMode = "open-world"
)

const (
	maxSignals = 16
	maxWeight  = 1e6
	farthest   = 1e12 // coordinate or scale
	nearest    = 1e-6
)

type serversTable struct {
	Heartbeat  setting       `toml:"heartbeat"`
	Hold       setting       `toml:"hold"`
	Limit      setting       `toml:"limit"`
	MaxLead    setting       `toml:"max_lead"`
	SkillScale setting       `toml:"skill_scale"`
	Weights    *weightsTable `toml:"weights"`
	Signals    []signalTable `toml:"signal"`
}

type weightsTable struct {
	Occupancy setting `toml:"occupancy"`
	Latency   setting `toml:"latency"`
	Skill     setting `toml:"skill"`
	Friends   setting `toml:"friends"`
}

type signalTable struct {
	Name      setting `toml:"name"`
	Type      setting `toml:"type"`
	Weight    setting `toml:"weight"`
	Attribute setting `toml:"attribute"`
	Target    setting `toml:"target"`
	Scale     setting `toml:"scale"`
}

type worldTable struct {
	Min           []setting `toml:"min"`
	Max           []setting `toml:"max"`
	ZoneSize      setting   `toml:"zone_size"`
	Margin        setting   `toml:"margin"`
	TargetPlayers setting   `toml:"target_players"`
	Settle        setting   `toml:"settle"`
	Deadline      setting   `toml:"deadline"`
}

func (t queueTable) mode(at place) string {
	return at.choice("mode", t.Mode, matchMode, backfillMode, dropInMode, openWorldMode)
}

func dropsIn(mode string) bool { return mode == dropInMode || mode == openWorldMode }

// withDefaultsOf gives a drop-in queue one team of twelve, whose first player opens a server.
func (t queueTable) withDefaultsOf(mode string) queueTable {
	if !dropsIn(mode) {
		return t
	}
	if !t.Teams.given && t.TeamSizes == nil {
		t.Teams, t.TeamSize = setting{"1", true}, t.TeamSize.or("12")
	}
	if !t.MinPlayers.given {
		t.MinPlayers, t.FillTime = setting{"1", true}, t.FillTime.or("0s")
	}
	return t
}

func (s setting) or(written string) setting {
	if s.given {
		return s
	}
	return setting{written, true}
}

// running returns nil for a queue that only makes matches.
func (t queueTable) running(at place, mode string, q *model.Queue) *model.Running {
	if (t.World != nil) != (mode == openWorldMode) {
		at.faultf("mode", "%q and a [queue.world] table go together", openWorldMode)
	}
	if mode == matchMode {
		if t.Servers != nil {
			at.faultf("servers", "needs mode = %q, %q or %q", backfillMode, dropInMode, openWorldMode)
		}
		return nil
	}
	if t.Servers == nil {
		t.Servers = new(serversTable)
	}
	running := t.Servers.read(at.table("servers"), q)
	if running.DropIn = mode != backfillMode; running.DropIn && q.ReadyCheck > 0 {
		at.faultf("ready_check", "is not for a queue whose mode is %q", mode)
	}
	if t.World != nil {
		running.World = t.World.read(at.table("world"), q)
		if rules := q.Rules.Lineup; rules.Teams > 1 || rules.Roles != nil || rules.Leagues != nil || len(rules.Attributes) > 0 || rules.Skill != nil {
			at.faultf("mode", "an open world gathers players by zone alone, so it has one team and no skill, roles, leagues or attributes")
		}
	}
	return running
}

func (t serversTable) read(at place, q *model.Queue) *model.Running {
	const beatsMissed = 5
	heartbeat := at.duration("heartbeat", t.Heartbeat, time.Second, 50*time.Millisecond, time.Minute)
	running := &model.Running{Heartbeat: heartbeat, Seats: seats.Config{
		Lapse:      beatsMissed * heartbeat,
		Hold:       at.duration("hold", t.Hold, 30*time.Second, 100*time.Millisecond, time.Hour),
		MaxServers: at.integer("limit", t.Limit, 200_000, 1, 10_000_000),
	}}
	running.MaxLead = at.integer("max_lead", t.MaxLead, max(2, q.Rules.Lineup.LargestTeam()/4), 0, api.MaxPlayers)

	if t.Weights == nil {
		t.Weights = new(weightsTable)
	}
	skill := 0.0
	if q.Rules.Lineup.Skill != nil || q.Ratings {
		skill = 1
	}
	weight := func(name string, s setting, fallback float64) float64 {
		return at.table("weights").number(name, s, fallback, 0, maxWeight)
	}
	running.Signals = slices.DeleteFunc([]backfill.Signal{
		{Name: "occupancy", Kind: backfill.Occupancy, Weight: weight("occupancy", t.Weights.Occupancy, 1)},
		{Name: "latency", Kind: backfill.Latency, Weight: weight("latency", t.Weights.Latency, 1), Scale: 250},
		{Name: "skill", Kind: backfill.Skill, Weight: weight("skill", t.Weights.Skill, skill), Scale: at.positive("skill_scale", t.SkillScale, 400)},
		{Name: "friends", Kind: backfill.Friends, Weight: weight("friends", t.Weights.Friends, 1)},
	}, func(g backfill.Signal) bool { return g.Weight == 0 })

	names := []string{"occupancy", "latency", "skill", "friends"}
	for i, at := range at.tables("signal", len(t.Signals), 0, maxSignals) {
		g := t.Signals[i].read(at)
		at.unique(g.Name, names)
		running.Signals, names = append(running.Signals, g), append(names, g.Name)
	}
	return running
}

func (t signalTable) read(at place) backfill.Signal {
	g := backfill.Signal{
		Name: at.name("name", t.Name, ""), Kind: backfill.Categorical,
		Weight: at.number("weight", t.Weight, 1, 0, maxWeight),
		Target: strings.ToLower(at.text("target", t.Target)),
	}
	g.Attribute = strings.ToLower(g.Name)
	if t.Attribute.given {
		g.Attribute = strings.ToLower(at.name("attribute", t.Attribute, ""))
	}
	switch kind := at.choice("type", t.Type, "categorical", "numeric"); {
	case !t.Type.given:
		at.faultf("type", "is required: categorical or numeric")
	case kind == "numeric":
		g.Kind, g.Scale = backfill.Numeric, at.positive("scale", t.Scale, 0)
		at.number("target", t.Target, 0, -farthest, farthest)
	case t.Scale.given:
		at.faultf("scale", "is only for a numeric signal")
	}
	return g
}

func (t worldTable) read(at place, q *model.Queue) *zones.Config {
	size := q.Rules.Lineup.Size()
	world := &zones.Config{
		Map:      zones.Map{Max: at.point("max", t.Max), ZoneSize: at.positive("zone_size", t.ZoneSize, 0)},
		MaxPing:  q.Rules.MaxPing,
		Target:   at.integer("target_players", t.TargetPlayers, (5*size+5)/6, 0, size),
		Settle:   at.duration("settle", t.Settle, 500*time.Millisecond, 10*time.Millisecond, time.Hour),
		Deadline: at.duration("deadline", t.Deadline, 10*time.Second, 100*time.Millisecond, time.Hour),
	}
	if t.Min != nil {
		world.Min = at.point("min", t.Min)
	}
	width, height := world.Max.X-world.Min.X, world.Max.Y-world.Min.Y
	if len(t.Max) == 2 && min(width, height) <= 0 {
		at.faultf("max", "must be greater than min on both axes")
	}
	if world.ZoneSize > 0 {
		world.Margin = at.number("margin", t.Margin, world.ZoneSize/20, 0, world.ZoneSize)
		if max(width, height)/world.ZoneSize > zones.MaxZones {
			at.faultf("zone_size", "makes more than %d zones along one side", zones.MaxZones)
		}
	}
	return world
}

func (p place) point(key string, s []setting) zones.Point {
	if len(s) != 2 {
		p.faultf(key, "must be a pair of numbers, [x, y]")
		return zones.Point{}
	}
	return zones.Point{X: p.number(key, s[0], 0, -farthest, farthest), Y: p.number(key, s[1], 0, -farthest, farthest)}
}

// positive requires the setting if there is no fallback.
func (p place) positive(key string, s setting, fallback float64) float64 {
	n := p.number(key, s, -1, 0, farthest)
	switch {
	case n >= nearest:
		return n
	case n >= 0:
		p.faultf(key, "must be at least %f", nearest)
	case !s.given && fallback == 0:
		p.faultf(key, "is required")
	}
	return fallback
}
