package ledger

import (
	"time"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Reserved keeps a seat on a running server for a player who is on their way.
type Reserved struct {
	Queue      string
	Server     string
	Datacenter string
	Seat       api.Seat

	// What the server is told beside the seat.
	Ticket  string
	Waited  time.Duration
	Profile Profile
	Played  []model.Attribute // the match's

	Code string // the server's, if it is private
}

func (r *Reserved) code(c *codec.Codec) {
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.Server)
	codec.Text(c, &r.Datacenter)
	codeSeat(c, &r.Seat)
	codec.Added(c, func() { r.codeForServer(c) })
}

func (r *Reserved) codeForServer(c *codec.Codec) {
	codec.Text(c, &r.Ticket)
	codec.Integer(c, &r.Waited)
	codeProfile(c, &r.Profile)
	codec.List(c, &r.Played, model.CodeAttribute)
	codec.Text(c, &r.Code)
}

func (r *Reserved) applyTo(l *Ledger) { l.reservations[inQueue{r.Queue, r.Seat.Player}] = r }

// Released ends a player's reservation.
type Released struct{ Queue, Player string }

func (r *Released) code(c *codec.Codec) {
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.Player)
	codec.Room(c)
}

func (r *Released) applyTo(l *Ledger) { delete(l.reservations, inQueue{r.Queue, r.Player}) }

// Migrated is the latest phase of a migration. One that is over has no moves.
type Migrated struct {
	Queue string
	ID    string
	Phase zones.Phase
	Moves []Move
}

func (r *Migrated) code(c *codec.Codec) {
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.ID)
	codec.Integer(c, &r.Phase)
	codec.List(c, &r.Moves, codeMove)
	codec.Room(c)
}

func (r *Migrated) applyTo(l *Ledger) {
	if key := (inQueue{r.Queue, r.ID}); r.Phase.Over() {
		delete(l.migrations, key)
	} else {
		l.migrations[key] = r
	}
}

// A Move is a [zones.Move] in terms that outlast a config.
type Move struct {
	Seat           api.Seat
	From, To       string
	Address, Token string
	Zone           zones.Zone
}

func codeMove(c *codec.Codec, m *Move) {
	codeSeat(c, &m.Seat)
	codec.Text(c, &m.From)
	codec.Text(c, &m.To)
	codec.Text(c, &m.Address)
	codec.Text(c, &m.Token)
	codec.Integer(c, &m.Zone.Column)
	codec.Integer(c, &m.Zone.Row)
}

func codeSeat(c *codec.Codec, s *api.Seat) {
	codec.Text(c, &s.Player)
	codec.Text(c, &s.Party)
	codec.Integer(c, &s.Team)
	codec.Text(c, &s.Role)
	codec.Integer(c, &s.Since)
	codec.Map(c, &s.Pings, codec.Float)
	codec.Float(c, &s.Skill)
	codec.Integer(c, &s.League)
	codec.Map(c, &s.Attributes, codec.Text[string])
	codec.Texts(c, &s.CrossPlay)
	codec.Texts(c, &s.Avoid)
	codec.Added(c, func() { codeSeatData(c, s) })
}

func codeSeatData(c *codec.Codec, s *api.Seat) {
	data := string(s.Data)
	codec.Text(c, &data)
	if c.Reading && data != "" {
		s.Data = []byte(data)
	}
}
