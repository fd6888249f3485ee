// Package api is the wire protocol of Caucus: its subjects, its JSON messages,
// its error codes and its limits.
//
// It needs only the standard library and golang.org/x/text. Messages only ever gain
// fields. In a request, the tags min, max and required give the limits that the registry checks.
package api

import (
	"regexp"
	"strings"
)

// A Topic is a family of subjects, one for each queue, datacenter or shard.
type Topic string

// The topics that end in a queue's name.
const (
	Register Topic = "caucus.register"
	Cancel   Topic = "caucus.cancel"
	// Estimates takes a [Registration], queues nobody, and answers with an [Estimate].
	Estimates Topic = "caucus.estimate"
)

// The topics that end in a datacenter's name.
const (
	Allocations Topic = "caucus.alloc"
	Scaling     Topic = "caucus.scale"
	Capacities  Topic = "caucus.capacity"
)

// Leaders ends in a shard's name. A new leader announces itself there, so that
// clients can repeat the requests that its predecessor never answered.
const Leaders Topic = "caucus.leader"

// The requests that any registry answers for all shards.
const (
	StatusSubject      = "caucus.status"
	DatacentersSubject = "caucus.datacenters"
	DrainSubject       = "caucus.drain"
	ExplainSubject     = "caucus.explain"
)

// AllocationStream is the JetStream stream that keeps [Allocations].
const AllocationStream = "CAUCUS_ALLOCATIONS"

// For returns the subject for one name, which must be a [ValidName] or "*".
func (t Topic) For(name string) string { return string(t) + "." + strings.ToLower(name) }

// Confirmations returns the topic, ending in a shard's name, on which a
// datacenter's fleet manager answers allocations.
func Confirmations(datacenter string) Topic { return Topic(Topic("caucus.confirm").For(datacenter)) }

// IsInbox reports whether a reply may be sent to the subject. NATS does not
// check reply subjects against the sender's permissions, so answering anywhere
// else would let a caller publish with the responder's rights. A request
// imported from another account has a reply subject under _R_.
func IsInbox(subject string) bool {
	return len(subject) <= MaxInbox && (strings.HasPrefix(subject, "_INBOX") || strings.HasPrefix(subject, "_R_."))
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// ValidName reports whether a queue, datacenter or shard may have this name,
// and so whether it is safe in a subject.
func ValidName(name string) bool { return len(name) <= MaxName && namePattern.MatchString(name) }
