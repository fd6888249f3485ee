package zones

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
)

// vacancies index the hosts that could take players now.
type vacancies map[site]*shelf

type site struct {
	version    string
	datacenter datacenter.ID
}

// A shelf holds a site's hosts by their number of free seats.
type shelf struct {
	byFree [][]*host
	hosts  int
}

// A place is a host's position on a shelf. With no free seats it is on none.
type place struct {
	site
	free, slot int
}

func (v vacancies) update(h *host) {
	if at := h.place; at.free > 0 {
		s := v[at.site]
		row, last := s.byFree[at.free], len(s.byFree[at.free])-1
		row[at.slot] = row[last]
		row[at.slot].place.slot = at.slot
		row[last], s.byFree[at.free], h.place = nil, row[:last], place{}
		if s.hosts--; s.hosts == 0 {
			delete(v, at.site)
		}
	}
	if h.State != seats.Live || !h.Open() || h.Free() <= 0 {
		return
	}
	at := place{site: site{h.Version, h.Datacenter}, free: h.Free()}
	s := v[at.site]
	if s == nil {
		s = &shelf{}
		v[at.site] = s
	}
	for len(s.byFree) <= at.free {
		s.byFree = append(s.byFree, nil)
	}
	at.slot = len(s.byFree[at.free])
	s.byFree[at.free], h.place = append(s.byFree[at.free], h), at
	s.hosts++
}

// find returns the emptiest suitable host that has the seats, or the fullest.
// It tries a few of each size.
func (s *shelf) find(need int, order order, suitable func(*host) bool) *host {
	const tries = 8
	rows := s.byFree[min(need, len(s.byFree)):]
	for n, row := range rows {
		if order == emptiestFirst {
			row = rows[len(rows)-1-n]
		}
		if i := slices.IndexFunc(row[:min(tries, len(row))], suitable); i >= 0 {
			return row[i]
		}
	}
	return nil
}

type order uint8

const (
	fullestFirst order = iota
	emptiestFirst
)
