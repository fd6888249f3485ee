// Package datacenter names the places where games are hosted and measures how
// far a player is from each.
//
// It is pure: no clock, no goroutines, no I/O. Every other package may import it.
package datacenter

import "github.com/caucus/caucus/internal/text"

// An ID is a datacenter's position in the config. Ties are broken by it.
type ID uint16

// A Directory lists the datacenters in config order. It never changes, so
// goroutines may share one.
type Directory struct {
	names []string
	ids   map[string]ID
	// guess holds, by a name's sketch, an ID to try before the map. Looking up
	// names is otherwise a quarter of the work of reading a registration.
	guess [256]ID
}

func sketch(name string) byte {
	if name == "" {
		return 0
	}
	return byte(len(name))*101 + name[0]*31 + name[len(name)/2]*7 + name[len(name)-1]
}

// NewDirectory numbers the names, no two of which may be [text.Same].
func NewDirectory(names ...string) *Directory {
	d := &Directory{names: names, ids: make(map[string]ID, len(names))}
	for id, name := range names {
		d.ids[text.Fold(name)] = ID(id)
		d.ids[name], d.guess[sketch(name)] = ID(id), ID(id)
	}
	return d
}

// Len returns the number of datacenters.
func (d *Directory) Len() int { return len(d.names) }

// Name returns a datacenter's name as the config spells it.
func (d *Directory) Name(id ID) string { return d.names[id] }

// Names returns every name, indexed by ID. The caller must not change them.
func (d *Directory) Names() []string { return d.names }

// Find looks a name up, however it is typed.
func (d *Directory) Find(name string) (ID, bool) {
	if id := d.guess[sketch(name)]; len(d.names) > 0 && d.names[id] == name {
		return id, true
	}
	if id, ok := d.ids[name]; ok {
		return id, true
	}
	id, ok := d.ids[text.Fold(name)]
	return id, ok
}

// Renumbering returns a function that copies pings indexed by from's IDs into
// pings indexed by d's. A datacenter that from lacks is unreachable.
func (d *Directory) Renumbering(from *Directory) func(Pings) Pings {
	moves := map[ID]ID{}
	for old, name := range from.names {
		if id, ok := d.Find(name); ok {
			moves[ID(old)] = id
		}
	}
	return func(old Pings) Pings {
		pings := NoPings(d.Len())
		for was, ping := range old {
			if id, ok := moves[ID(was)]; ok {
				pings[id] = ping
			}
		}
		return pings
	}
}
