package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrLimit means that waiting will not help. The error says which setting to change.
var ErrLimit = errors.New("a NATS limit cannot be met")

// BehindALeaf is advice for one who finds no JetStream, or not the registry's.
const BehindALeaf = "behind a leaf node, name the registry's JetStream domain with --js-domain"

// The server's error codes, most of which nats.go does not name.
const (
	accountFull           jetstream.ErrorCode = 10002
	noSuitablePeers       jetstream.ErrorCode = 10005
	noClusterLeader       jetstream.ErrorCode = 10008
	notClustered          jetstream.ErrorCode = 10010
	tooManyConsumers      jetstream.ErrorCode = 10026
	tooManyStreams        jetstream.ErrorCode = 10027
	noStorage             jetstream.ErrorCode = 10047
	invalidStream         jetstream.ErrorCode = 10052
	replicasNeedCluster   jetstream.ErrorCode = 10074
	storeFailed           jetstream.ErrorCode = 10077
	noSuchTier            jetstream.ErrorCode = 10120
	tooManyUnacknowledged jetstream.ErrorCode = 10121
	streamTooLarge        jetstream.ErrorCode = 10122
	repeatInBatch         jetstream.ErrorCode = 10201
)

const (
	moreStorage = "raise the server's max_file_store or the account's max_file, or lower allocation_megabytes and event_megabytes in the config's [limits]"
	moreStreams = "raise the account's max_streams, or have fewer shards and fewer queues with ratings"
)

// remedies are for refusals with a code, and with some words where a code has many causes.
var remedies = []struct {
	code         jetstream.ErrorCode
	says, remedy string
}{
	{accountFull, "", "raise the account's max_file, or delete other streams"},
	{noStorage, "", moreStorage},
	{noSuitablePeers, "insufficient storage", moreStorage},
	{storeFailed, "maximum bytes", "raise the stream's max_bytes, or the account's max_file and then restart a registry"},
	{streamTooLarge, "", "raise the account's disk_max_stream_bytes"},
	{tooManyStreams, "", moreStreams},
	{tooManyConsumers, "", "raise the account's max_consumers or the server's default_max_consumers, or delete consumers that are not in use"},
	{invalidStream, "duplicates window can not be larger then server limit", "raise the server's duplicate_window"},
	{replicasNeedCluster, "", "leave out --replicas"},
	{noSuchTier, "", "give --replicas a number for which the account has a tier"},
}

// Explain turns the server's refusal over a limit into an [ErrLimit]. It leaves any other error as it is.
func Explain(err error) error {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if !refused || strings.Contains(refusal.Description, "offline") { // a node that comes back may have room
		return err
	}
	for _, r := range remedies {
		if refusal.ErrorCode == r.code && strings.Contains(refusal.Description, r.says) {
			return fmt.Errorf("%w (%w): %s", ErrLimit, err, r.remedy)
		}
	}
	return err
}

// Absent reports whether an error says that there is no JetStream where it was sought.
func Absent(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
}

// Electing reports whether an error is one that a cluster gives until it has a new leader.
// Its nodes are silent while they still believe in the old one, and then they refuse.
func Electing(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || codeOf(err) == noClusterLeader
}

func codeOf(err error) jetstream.ErrorCode {
	if refusal, refused := errors.AsType[*jetstream.APIError](err); refused {
		return refusal.ErrorCode
	}
	return 0
}
