package config

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/model"
)

type datacenterTable struct {
	Name          setting       `toml:"name"`
	Address       setting       `toml:"address"`
	Penalty       setting       `toml:"penalty"`
	Beacon        setting       `toml:"beacon"`
	Fallback      setting       `toml:"fallback"`
	Latitude      setting       `toml:"latitude"`
	Longitude     setting       `toml:"longitude"`
	Managed       setting       `toml:"managed"`
	ConfirmWithin setting       `toml:"confirm_within"`
	Scaling       *scalingTable `toml:"scaling"`
}

// maxKinds bounds the kinds of server that scale differently in one datacenter.
const maxKinds = 64

type scalingTable struct {
	policyTable
	Kinds []kindTable `toml:"kind"`
}

type kindTable struct {
	Name setting `toml:"name"`
	policyTable
}

type policyTable struct {
	Buffer setting `toml:"buffer"`
	Min    setting `toml:"min"`
	Max    setting `toml:"max"`
	Boot   setting `toml:"boot"`
	Calm   setting `toml:"calm"`
}

// read is given the kinds of server that the queues need, in lower case.
func (t datacenterTable) read(at place, needed []string) model.Datacenter {
	d := model.Datacenter{
		Address:       at.text("address", t.Address),
		Penalty:       datacenter.PingOf(at.number("penalty", t.Penalty, 0, 0, 1000)),
		Managed:       at.flag("managed", t.Managed),
		ConfirmWithin: at.duration("confirm_within", t.ConfirmWithin, 5*time.Second, 100*time.Millisecond, time.Minute),
		Scaling:       fleet.DefaultPolicy(),
	}
	d.Name = at.name("name", t.Name, "")

	if d.Beacon = at.text("beacon", t.Beacon); d.Beacon != "" {
		host, port, _ := net.SplitHostPort(d.Beacon) // both are empty if it fails
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			at.faultf("beacon", "must be HOST:PORT, not %q", d.Beacon)
		}
	}
	if d.Fallback = at.text("fallback", t.Fallback); d.Fallback != "" {
		if u, err := url.Parse(d.Fallback); err != nil || u.Host == "" {
			at.faultf("fallback", "must be a URL such as nats://HOST:4222")
		} else if u.User != nil {
			at.faultf("fallback", "must not hold credentials: every client is told it")
		}
	}
	if t.Latitude.given != t.Longitude.given {
		at.faultf("latitude", "latitude and longitude go together")
	} else if t.Latitude.given {
		d.Latitude = new(at.number("latitude", t.Latitude, 0, -90, 90))
		d.Longitude = new(at.number("longitude", t.Longitude, 0, -180, 180))
	}

	if t.Scaling != nil {
		if !d.Managed {
			at.faultf("scaling", "needs managed = true")
		}
		d.Scaling = t.Scaling.read(at.table("scaling"), d.Scaling)
		d.KindScaling = t.Scaling.readKinds(at.table("scaling"), d.Scaling, needed)
	}
	return d
}

func (t scalingTable) readKinds(at place, defaults fleet.Policy, needed []string) map[string]fleet.Policy {
	if len(t.Kinds) == 0 {
		return nil
	}
	policies := map[string]fleet.Policy{}
	var names []string
	for i, at := range at.tables("kind", len(t.Kinds), 0, maxKinds) {
		name := strings.ToLower(at.name("name", t.Kinds[i].Name, ""))
		at.unique(name, names)
		if name != "" && !slices.Contains(needed, name) {
			at.faultf("name", "no queue has server_kind = %q", name)
		}
		policies[name], names = t.Kinds[i].read(at, defaults), append(names, name)
	}
	return policies
}

// read changes the settings of p that the table gives.
func (t policyTable) read(at place, p fleet.Policy) fleet.Policy {
	const maxServers = 1_000_000
	p.Buffer = at.integer("buffer", t.Buffer, p.Buffer, 0, maxServers)
	p.Min = at.integer("min", t.Min, p.Min, 0, maxServers)
	p.Max = at.integer("max", t.Max, p.Max, 0, maxServers)
	p.Boot = at.duration("boot", t.Boot, p.Boot, 0, time.Hour)
	p.Calm = at.duration("calm", t.Calm, p.Calm, 0, day)
	if p.Max > 0 && p.Min > p.Max {
		at.faultf("min", "must not be over max (%d)", p.Max)
	}
	return p
}
