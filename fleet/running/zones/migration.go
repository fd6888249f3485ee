package zones

import (
	"container/list"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/running/seats"
)

// restAfterRefusal is how long a server that did not accept is left alone.
const restAfterRefusal = 30 * time.Second

// A Phase is how far a migration has got.
type Phase uint8

const (
	// Offered migrations wait for every server to accept. Nobody has moved.
	Offered Phase = iota
	// Committed migrations wait for their players to arrive.
	Committed
	// Aborted migrations are over, and moved nobody.
	Aborted
	// Finished migrations are over. Whoever had not arrived by the deadline
	// kept their old seat if it was still free, and was otherwise stranded.
	Finished
)

// Over reports whether the phase is a last one.
func (p Phase) Over() bool { return p > Committed }

// A Migration is a set of moves that begin together or not at all. Its servers
// are locked until it is over.
type Migration struct {
	ID    string
	Phase Phase
	Moves []Move

	participants []participant
	deadline     time.Duration
	timer        *list.Element
	lingers      bool // all its players have set out, so its end is scheduled
}

// A Move takes one player from one server to another.
type Move struct {
	Player   seats.Player // as the destination should seat them
	From, To string
	Address  string // of the destination
	Token    string // that the player shows there
	Zone     Zone

	// These are set when the migration is over. An awaited player is on the way,
	// and the world has reserved their seat, which the caller should journal.
	Stranded, Awaited bool

	arrived bool
}

type participant struct {
	*seats.Server
	accepted bool
}

// Servers yields the servers that are involved.
func (m *Migration) Servers() iter.Seq[*seats.Server] {
	return func(yield func(*seats.Server) bool) {
		for _, p := range m.participants {
			if !yield(p.Server) {
				return
			}
		}
	}
}

// Migration returns the migration that a server is locked for, or nil.
func (w *World) Migration(server string) *Migration { return w.involved[server] }

// Restore takes up a migration that was in flight. Its servers need not have reported.
func (w *World) Restore(m *Migration) { w.track(m) }

// Resume gives restored migrations a whole phase's time, in which their servers
// can find the new leader.
func (w *World) Resume(now time.Duration) {
	w.now = now
	for e := w.deadlines.Front(); e != nil; e = e.Next() {
		e.Value.(*Migration).deadline = now + w.config.Deadline
	}
}

func (w *World) begin(p *plan) {
	w.stats.Migrations++
	// Leaders follow one another in time, so no two give out the same id.
	m := &Migration{ID: strconv.FormatInt(w.now.Microseconds(), 36) + "-" + strconv.Itoa(w.stats.Migrations)}
	for _, s := range p.steps {
		for _, r := range s.group.members {
			move := Move{Player: *r.Player, From: r.host.ID, To: s.to.ID, Zone: s.group.zone.Zone}
			move.Player.Since = max(w.now, r.Since+time.Millisecond)
			move.Address = s.to.Address
			if s.to.Secret != "" {
				move.Token = join.Token(s.to.Secret, s.to.ID, r.ID)
			}
			m.Moves = append(m.Moves, move)
		}
	}
	w.track(m)
	w.watcher.Decided(m)
}

func (w *World) track(m *Migration) {
	m.deadline, m.timer = w.now+w.config.Deadline, w.deadlines.PushBack(m)
	for _, move := range m.Moves {
		for _, id := range []string{move.From, move.To} {
			if w.involved[id] != m {
				w.involved[id] = m
				m.participants = append(m.participants, participant{Server: w.servers.Lock(id)})
			}
		}
	}
}

func (w *World) forget(m *Migration) {
	w.deadlines.Remove(m.timer)
	for s := range m.Servers() {
		delete(w.involved, s.ID)
		w.servers.Unlock(s)
	}
}

// progress takes a migration as far as a message from one of its servers allows.
func (w *World) progress(m *Migration, s *seats.Server, news *News) {
	switch {
	case m.Phase == Committed:
		w.follow(m)
	case news.Refused == m.ID:
		// The others are not to blame, and nor is a server that has said whom it objects to.
		excused := slices.ContainsFunc(m.Moves, w.barred)
		for i := range m.participants {
			m.participants[i].accepted = excused || m.participants[i].Server != s
		}
		w.end(m)
	case news.Accepted == m.ID:
		m.participants[slices.IndexFunc(m.participants, func(p participant) bool { return p.Server == s })].accepted = true
		if !slices.ContainsFunc(m.participants, func(p participant) bool { return !p.accepted }) {
			w.commit(m)
		}
	}
}

// follow ends a committed migration once every player has arrived and been let go,
// or soon after the last has set out.
func (w *World) follow(m *Migration) {
	switch {
	case !w.departed(m):
	case !slices.ContainsFunc(m.Moves, func(move Move) bool { return !move.arrived }):
		w.end(m)
	case !m.lingers:
		m.lingers = true
		w.lingering.push(m, w.now+lingerFor)
	}
}

// barred reports whether, since a move was planned, its player has been pinned or banned.
func (w *World) barred(move Move) bool {
	from := w.hosts[w.servers.Server(move.From)]
	return from != nil && slices.Contains(from.pinned, move.Player.ID) || w.servers.Server(move.To).Bans(move.Player.ID)
}

// commit checks the moves against the servers as they now are. A group moves whole or not at all.
func (w *World) commit(m *Migration) {
	barred := slices.DeleteFunc(slices.Clone(m.Moves), func(move Move) bool { return !w.barred(move) })
	m.Moves = slices.DeleteFunc(m.Moves, func(move Move) bool {
		from := w.servers.Where(move.Player.ID)
		return from == nil || from.ID != move.From ||
			slices.ContainsFunc(barred, func(mate Move) bool { return mate.From == move.From && mate.Zone == move.Zone })
	})
	unfit := func(p participant) bool {
		in, out := 0, 0
		for _, move := range m.Moves {
			switch p.ID {
			case move.To:
				in++
			case move.From:
				out++
			}
		}
		return p.State != seats.Live || p.Overdue(w.now) || in > 0 && (p.Closing || in-out > p.Free())
	}
	if len(m.Moves) == 0 || slices.ContainsFunc(m.participants, unfit) {
		w.end(m)
		return
	}
	m.Phase, m.deadline = Committed, w.now+w.config.Deadline
	w.deadlines.MoveToBack(m.timer)
	w.watcher.Decided(m)
}

// arrive notes that a server seated a player, and returns the move that brought them, if any.
func (m *Migration) arrive(server, player string) *Move {
	if m == nil {
		return nil
	}
	for i := range m.Moves {
		if move := &m.Moves[i]; move.Player.ID == player && move.To == server {
			move.arrived = true
			return move
		}
	}
	return nil
}

func (w *World) end(m *Migration) {
	if m.Phase == Offered {
		m.Phase = Aborted
		w.stats.Aborted++
		for _, p := range m.participants {
			if h := w.hosts[p.Server]; h != nil && !p.accepted {
				h.rests = w.now + restAfterRefusal
			}
		}
	} else {
		m.Phase = Finished
		w.settle(m)
	}
	w.forget(m)
	w.watcher.Decided(m)
}

// settle accounts for each player of a committed migration.
func (w *World) settle(m *Migration) {
	stranded := map[string]bool{} // parties, which leave together
	for i := range m.Moves {
		move := &m.Moves[i]
		if move.arrived {
			w.stats.Moved++
		}
		if move.arrived || move.Awaited {
			continue
		}
		s := w.servers.Where(move.Player.ID)
		if s != nil && s.ID == move.From && (s.Free() < 0 || stranded[move.Player.Party]) {
			w.servers.Strand(s, s.Player(move.Player.ID))
			stranded[move.Player.Party] = move.Player.Party != ""
		}
		if w.servers.Where(move.Player.ID) == nil {
			move.Stranded = true
			w.stats.Stranded++
		}
	}
}
