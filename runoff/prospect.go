package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/forecast"
)

// forecastRules returns what the standing runoff needs to know.
func (r *Rules) forecastRules(datacenters int) forecast.Rules {
	return forecast.Rules{
		Datacenters: datacenters, Size: r.Lineup.Size(), Fewest: r.fewest(), Timeout: r.Timeout, MsPerSecond: r.MsPerSecond,
		Costs: r.costs, Ceiling: r.ceiling(), Tiered: r.Policy == Runoff && r.splitsPool(),
	}
}

// recordArrival tells the forecast of a new ticket.
func (p *Pool) recordArrival(t *Ticket, now time.Duration) {
	r := p.rules
	a := forecast.Arrival{At: now, Seats: t.Seats(), Pings: r.playerPings(t), Entries: len(t.linked())}
	if !r.Lineup.Plain() {
		a.Skill, a.League = r.skillOf(t), t.League()
		a.AttributeHash, _ = hashAttributes(&r.Lineup, &t.Party)
	}
	p.forecast.Record(a)
}

// updateForecast holds the standing runoff if one is due, and reports whether it finished.
func (p *Pool) updateForecast() bool {
	if p.now < p.forecast.Due() {
		return true
	}
	work, done := p.forecast.Update(p.now, p.workLeft())
	if p.work += work; !done {
		return false
	}
	p.newcomers = make([]waitAhead, len(p.forecast.Loads))
	if p.rules.Policy == Runoff {
		p.reviewAll()
	}
	return true
}

// tierFor returns nil if the pool has no forecast to go by for a share of the players.
func (p *Pool) tierFor(share float64) *forecast.Tier {
	if p.rules.Policy == Classic {
		return nil
	}
	return p.forecast.TierFor(share)
}

// A prospect is the match that a ticket can expect if it waits.
type prospect struct {
	tier *forecast.Tier // nil if there is too little history to tell
	home datacenter.ID  // its best standing datacenter; nowhere if none is usable
	rate float64        // seats a second that arrive there, of those who could play with it

	// Where skill is priced: how far from its own skill it counts those players, and
	// how far from their match's mean that should leave it.
	band, distance float64
}

func (p *Pool) prospectOf(t *Ticket, now time.Duration) prospect {
	f, r := p.forecast, p.rules
	if len(f.Tiers) <= 1 {
		return p.prospectAmong(t, 1, p.flexibility(t))
	}
	// A young ticket is also met by older ones, whose windows have widened.
	if s := r.Lineup.Skill; s != nil {
		now = max(now, t.Arrived+s.WidenOver/2)
	}
	w := r.Lineup.Window(now, &t.Party, &p.ladder)
	share, flexible := 1.0, 1.0
	if p.popularity != nil {
		share, flexible = p.popularity.share(p.valuesOf(t))
	} else if hash, strict := hashAttributes(&r.Lineup, &t.Party); strict {
		share = f.AttributeShare(hash)
	}
	flexible *= p.flexibility(t)
	inLeague := f.LeagueShare(w.MinLeague, w.MaxLeague)
	if r.pricesSkill() {
		return p.bestBand(t, share, flexible, inLeague)
	}
	skill := r.skillOf(t)
	inRange, _ := f.SkillShare(skill, min(w.MaxSkill-skill, r.farthestOpponent()))
	return p.prospectAmong(t, share*min(inLeague, inRange), flexible)
}

// prospectAmong returns the prospect of a ticket that could meet a share of the players.
func (p *Pool) prospectAmong(t *Ticket, share, flexible float64) prospect {
	tier := p.tierFor(share)
	home := p.homeOf(t, tier)
	if tier == nil || home == nowhere {
		return prospect{home: home}
	}
	return prospect{tier: tier, home: home, rate: tier.Rate[home] * flexible * (share / tier.Share)}
}

// homeOf returns the best usable datacenter that stands in the tier, or failing
// that the best usable one.
func (p *Pool) homeOf(t *Ticket, tier *forecast.Tier) datacenter.ID {
	costs := t.costs()
	if first := t.nearest; (tier == nil || tier.Rate[first] > 0) && p.usable[first] && costs[first] <= p.ceiling {
		return first
	}
	home, least := nowhere, int(p.ceiling)+1
	if tier != nil {
		for _, id := range tier.Standing {
			if c := int(costs[id]); c < least && p.usable[id] {
				home, least = id, c
			}
		}
	}
	if home == nowhere {
		for id, c := range costs {
			if int(c) < least && p.usable[id] {
				home, least = datacenter.ID(id), int(c)
			}
		}
	}
	return home
}
