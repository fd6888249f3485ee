package wire

import (
	"slices"
	"strings"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

const twoPings = "is given twice, with different pings"

// numberedPings returns nil if the object names no datacenter at all.
func (d *decoder) numberedPings() datacenter.Pings {
	pings := d.usualPings()
	if pings != nil {
		return pings
	}
	measured := false
	for name := range d.fields() {
		if pings == nil {
			pings = datacenter.NoPings(d.datacenters.Len())
		}
		name, ping := d.keepNormal(name, api.MaxText), datacenter.PingOf(d.number(0, api.MaxPing))
		measured = measured || ping > 0
		switch id, known := d.datacenters.Find(name); {
		case known && pings[id] != datacenter.Unreachable && pings[id] != ping:
			d.failf(twoPings)
		case known:
			pings[id] = ping
		default:
			d.ignorePing(name)
		}
	}
	if measured {
		for _, id := range pings.DropZeros() {
			d.ignorePing(d.datacenters.Name(id))
		}
	}
	return pings
}

func (d *decoder) ignorePing(name string) {
	if i, listed := slices.BinarySearch(d.ignored, name); !listed && len(d.ignored) < api.MaxList {
		d.ignored = slices.Insert(d.ignored, i, name)
	}
}

// usualPings is a short cut through what is most of a registration. It reads known
// datacenters, each named once and with a plain number over 0, or else reads nothing and returns nil.
func (d *decoder) usualPings() datacenter.Pings {
	if d.peek() != '{' {
		return nil
	}
	pings, rest := datacenter.NoPings(d.datacenters.Len()), d.json[d.at:]
	for {
		if rest = afterMark(rest); rest == "" || rest[0] != '"' {
			return nil
		}
		end := 1 + strings.IndexByte(rest[1:], '"')
		if end == 0 || !strings.HasPrefix(rest[end:], `":`) {
			return nil
		}
		id, known := d.datacenters.Find(rest[1:end])
		known = known && len(d.datacenters.Name(id)) == end-1 // a stray character may be one that JSON forbids
		rest = afterMark(rest[end+1:])
		ms, length := plainNumber(rest)
		if !known || pings[id] != datacenter.Unreachable || length == 0 || length == len(rest) || ms <= 0 || ms > api.MaxPing {
			return nil
		}
		pings[id], rest = datacenter.PingOf(ms), rest[length:]
		if rest[0] == '}' {
			d.at = len(d.json) - len(rest) + 1
			return pings
		} else if rest[0] != ',' {
			return nil
		}
	}
}

// afterMark skips a mark of punctuation, and the one space that some encoders put after it.
func afterMark(text string) string { return strings.TrimPrefix(text[1:], " ") }

// namedPings is for those who have no config to number the datacenters by.
func (d *decoder) namedPings() map[string]float64 {
	object, _, _ := strings.Cut(d.json[d.at:], "}")
	pings := make(map[string]float64, min(strings.Count(object, ":"), api.MaxList))
	for name := range d.fields() {
		name, ms := d.keepNormal(name, api.MaxText), d.number(0, api.MaxPing)
		if earlier, twice := pings[name]; twice && datacenter.PingOf(earlier) != datacenter.PingOf(ms) {
			d.failf(twoPings)
		}
		pings[name] = ms
	}
	return pings
}

// setCandidatesAside leaves the members only their pings to datacenters that can host.
func setCandidatesAside(config *model.Config, members []model.Member) {
	for i := range members {
		if m, hosts := &members[i], config.Directory.Len(); len(m.Pings) > hosts {
			m.Survey, m.Pings = &model.Survey{Sites: config.Pinged(), Pings: m.Pings}, slices.Clone(m.Pings[:hosts])
		}
	}
}
