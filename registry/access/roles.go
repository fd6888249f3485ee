// Package access says who may do what on a secured registry, and connects them.
//
// Everyone shows a signed token: a player their pass, and a service its
// credentials. The token gives an [Identity], and that gives the subjects which
// NATS lets the connection use, among them an inbox of its own.
//
// It compiles neither the NATS server nor Prometheus.
package access

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/caucus/caucus/registry/api"
)

// A Role is a kind of caller.
type Role string

// The roles. The registry itself is not among them: it may use any subject.
const (
	Player   Role = "player"   // a game, which nobody trusts
	Backend  Role = "backend"  // the studio's service, which speaks for any player
	Fleet    Role = "fleet"    // one datacenter's manager and game servers
	Operator Role = "operator" // looks into the registry, and steers it
	Viewer   Role = "viewer"   // sees the load, as a wall display or Prometheus does
)

// Permissions are the subjects that a connection may use, with NATS wildcards.
type Permissions struct{ Publish, Subscribe []string }

// permissions is the one table that every server enforces. In it {name} is the
// identity's name, and {gate} is its [Identity.Gate]. Everyone may also hear
// their own inbox, and the leaders' announcements.
//
// NATS does not check where a request asks for its reply to go. So a player
// reaches nothing but the gate, which does; and JetStream, which would answer
// even into a journal, is reached only through the gate.
//
// A leaf node that logs in as a fleet is told only of the subscriptions that its patterns
// allow. NATS finds no overlap between confirm.*.SHARD and confirm.{name}.*, so those end in ">".
var permissions = map[Role]Permissions{
	Player: {
		Publish: []string{"{gate}.register.*", "{gate}.cancel.*", "{gate}.estimate.*", "{gate}.standing.*", "{gate}.rejoin", "{gate}.datacenters"},
	},
	Backend: {
		Publish: []string{
			"caucus.register.*", "caucus.batch.*", "caucus.cancel.*", "caucus.estimate.*", "caucus.rejoin", "caucus.datacenters", "caucus.status",
			"caucus.result.*", "caucus.rating.*", "caucus.standing.*", "caucus.leaderboard.*", "{gate}.$JS.>",
		},
		Subscribe: []string{"caucus.alloc.*"},
	},
	Fleet: {
		Publish: []string{
			"caucus.capacity.{name}", "caucus.confirm.{name}.>", "caucus.server.{name}.>",
			"caucus.datacenters", "caucus.result.*", "{gate}.$JS.>",
		},
		Subscribe: []string{"caucus.alloc.{name}", "caucus.scale.{name}"},
	},
	Operator: {
		Publish: []string{
			"caucus.cancel.*", "caucus.datacenters", "caucus.status", "caucus.explain", "caucus.drain",
			"caucus.estimate.*", "caucus.rank.*", "caucus.rating.*", "caucus.standing.*", "caucus.leaderboard.*", "caucus.ratings.>",
			"{gate}.$JS.>",
		},
		Subscribe: []string{"caucus.alloc.*", "caucus.scale.>"},
	},
	Viewer: {
		Publish: []string{"caucus.datacenters", "caucus.status"},
	},
}

// An Identity is a caller, in a form that is safe in a subject.
type Identity struct {
	Role Role
	// Name is a fleet's datacenter, a hash of a player's id, or the name that
	// other credentials were issued under. It is in lower case.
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
		subjects := make([]string, len(patterns))
		for i, pattern := range patterns {
			subjects[i] = strings.ReplaceAll(strings.ReplaceAll(pattern, "{name}", id.Name), "{gate}", id.Gate())
		}
		return subjects
	}
	granted := permissions[id.Role]
	return Permissions{
		Publish:   fill(granted.Publish...),
		Subscribe: append(fill(granted.Subscribe...), id.Inbox()+".>", api.Leaders.For("*")),
	}
}

// mayPublish makes the decision that the NATS server would.
func (id Identity) mayPublish(subject string) bool {
	if name, own := strings.CutPrefix(subject, id.Gate()+"."); own {
		subject = "{gate}." + name
	}
	return slices.ContainsFunc(permissions[id.Role].Publish, func(pattern string) bool { return matches(pattern, subject, id.Name) })
}

// Public reports whether a subject is one that some role may send to. The rest are the registry's own.
func Public(subject string) bool {
	viaGate := "{gate}" + strings.TrimPrefix(subject, "caucus")
	for _, granted := range permissions {
		if slices.ContainsFunc(granted.Publish, func(pattern string) bool { return matches(pattern, subject, "*") || matches(pattern, viaGate, "*") }) {
			return true
		}
	}
	return false
}

// matches reads a pattern of the table as NATS does, with name in place of {name}.
func matches(pattern, subject, name string) bool {
	for want := range strings.SplitSeq(pattern, ".") {
		var token string
		token, subject, _ = strings.Cut(subject, ".")
		if want == "{name}" {
			want = name
		}
		switch {
		case token == "":
			return false
		case want == ">":
			return true
		case want != "*" && want != token:
			return false
		}
	}
	return subject == ""
}
