// Package access says who may do what on a secured registry, and connects them.
//
// Everyone shows a signed token: a player their pass, and a service its
// credentials. The token gives an [Identity], and that gives the subjects which
// NATS lets the connection use, among them an inbox of its own.
//
// It compiles neither the NATS server nor Prometheus.
package access

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/subjects"
)

// A Role is a kind of caller.
type Role string

// The roles. The registry itself is not among them: it may use any subject.
const (
	Player   Role = "player"   // a game, which nobody trusts
	Backend  Role = "backend"  // the studio's service, which speaks for any player
	Fleet    Role = "fleet"    // one datacenter's managers
	Server   Role = "server"   // a game server, which is trusted with its own match
	Operator Role = "operator" // looks into the registry, and steers it
	Viewer   Role = "viewer"   // sees the load, as a wall display or Prometheus does
	Gateway  Role = "gateway"  // relays others' requests, each with its sender's token
)

// Permissions are the subjects that a connection may use, with NATS wildcards.
type Permissions struct{ Publish, Subscribe []string }

// permissions are what every server enforces, with {name} for the identity's name and {gate} for its [Identity.Gate].
//
// NATS does not check where a request asks for its reply to go. So a player or a
// game server reaches nothing but the gate, which does; and JetStream, which would
// answer even into a journal, is reached only through the gate.
var permissions = map[Role]Permissions{
	Player:   granted(Player, "{gate}"),
	Server:   granted(Server, "{gate}"),
	Backend:  granted(Backend, "caucus", "{gate}.$JS.>"),
	Fleet:    granted(Fleet, "caucus", "{gate}.$JS.>"),
	Operator: granted(Operator, "caucus", "{gate}.$JS.>"),
	Viewer:   granted(Viewer, "caucus"),
	Gateway:  granted(Gateway, "{gate}", "{gate}.>"),
}

var anyName = regexp.MustCompile(`<\w+>`)

// granted reads a role's rows from the table of subjects. It sends under a prefix, and may send to more besides.
func granted(role Role, prefix string, more ...string) Permissions {
	p := Permissions{Publish: more}
	for _, s := range subjects.All {
		pattern := cmp.Or(s.Family, s.Pattern)
		switch role {
		case Fleet:
			pattern = strings.Replace(subjects.From("<datacenter>", pattern), "<datacenter>", "{name}", 1)
		case Server:
			pattern = s.Pattern
		}
		pattern = anyName.ReplaceAllString(pattern, "*")
		if s.HasSender(string(role)) {
			p.Publish = append(p.Publish, prefix+"."+pattern)
		}
		if slices.Contains(strings.Fields(s.Listeners), string(role)) {
			p.Subscribe = append(p.Subscribe, "caucus."+pattern)
		}
	}
	return Permissions{slices.Compact(p.Publish), p.Subscribe}
}

// An Identity is a caller, in a form that is safe in a subject.
type Identity struct {
	Role Role
	// Name is a fleet's datacenter, a hash of a player's id or of a server's [Scope], or the name
	// that other credentials were issued under. It is in lower case.
	Name string
}

// OfPlayer returns the identity of the player with this id.
func OfPlayer(id string) Identity {
	hash := sha256.Sum256([]byte(id))
	return Identity{Player, hex.EncodeToString(hash[:16])}
}

// ParseIdentity is the reverse of [Identity.String].
func ParseIdentity(text string) (Identity, bool) {
	role, name, _ := strings.Cut(text, "-")
	_, known := permissions[Role(role)]
	return Identity{Role(role), name}, known && api.ValidName(name)
}

// String returns one token of a subject, such as "fleet-oregon".
func (id Identity) String() string { return string(id.Role) + "-" + id.Name }

// Inbox returns the prefix of the subjects that only this identity can hear.
func (id Identity) Inbox() string { return "_INBOX." + id.String() }

// Gates begins the subjects of every [Identity.Gate].
const Gates = "caucus.as"

// Gate returns the prefix of the subjects that only this identity can publish
// on, which is how the registry knows who is asking.
func (id Identity) Gate() string { return Gates + "." + id.String() }

// Permissions returns all that the identity may do.
func (id Identity) Permissions() Permissions {
	fill := func(patterns ...string) []string {
		filled := make([]string, len(patterns))
		for i, pattern := range patterns {
			filled[i] = strings.ReplaceAll(strings.ReplaceAll(pattern, "{name}", id.Name), "{gate}", id.Gate())
		}
		return filled
	}
	p, inbox := permissions[id.Role], id.Inbox()
	if id.Role == Gateway {
		inbox = "_INBOX.*." + id.String() // its corner of each caller's
	}
	return Permissions{Publish: fill(p.Publish...), Subscribe: append(fill(p.Subscribe...), inbox+".>")}
}

// gated reports whether all of the identity's requests go by way of the gate, each with its token.
func (id Identity) gated() bool { return id.Role == Player || id.Role == Server }

// mayPublish makes the decision that the NATS server would.
func (id Identity) mayPublish(subject string) bool {
	if name, own := strings.CutPrefix(subject, id.Gate()+"."); own {
		subject = "{gate}." + name
	}
	return slices.ContainsFunc(permissions[id.Role].Publish, func(pattern string) bool {
		return subjects.Matches(strings.Replace(pattern, "{name}", id.Name, 1), subject)
	})
}

// Public reports whether a subject is one that some role may send to. The rest are the registry's own.
func Public(subject string) bool {
	rest, ours := strings.CutPrefix(subject, "caucus.")
	row := subjects.Find(rest)
	return ours && row != nil && row.Senders != ""
}
