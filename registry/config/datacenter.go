package config

import (
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry"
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

type scalingTable struct {
	Buffer setting `toml:"buffer"`
	Min    setting `toml:"min"`
	Max    setting `toml:"max"`
	Boot   setting `toml:"boot"`
	Calm   setting `toml:"calm"`
}

func (t datacenterTable) read(at place) registry.Datacenter {
	d := registry.Datacenter{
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
		d.Scaling = t.Scaling.read(at.table("scaling"))
	}
	return d
}

func (t scalingTable) read(at place) fleet.Policy {
	const maxServers = 1_000_000
	p := fleet.DefaultPolicy()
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
