package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
)

// nats.go has no calls for snapshots, so this file speaks that part of JetStream's API.

const (
	// chunkSize is small since a lone server flushes for each message that it restores, and gives up on a chunk that takes it 5 s.
	chunkSize = 16 << 10
	patience  = 30 * time.Second // with any one message
)

const withConsumers, withoutConsumers = true, false

// A description is what JetStream gives with a snapshot, and wants back with it.
type description struct {
	Config jetstream.StreamConfig `json:"config"`
	State  jetstream.StreamState  `json:"state"`
}

type delivery struct {
	Subject     string `json:"deliver_subject"`
	NoConsumers bool   `json:"no_consumers,omitempty"`
}

type answer struct {
	description
	delivery
	Error *jetstream.APIError `json:"error"`
}

func ask(ctx context.Context, conn *nats.Conn, subject string, request []byte) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	msg, err := conn.RequestWithContext(ctx, subject, request)
	if err != nil || len(msg.Data) == 0 {
		return a, err
	}
	err = json.Unmarshal(msg.Data, &a)
	if a.Error != nil {
		return a, streams.Explain(a.Error)
	}
	return a, err
}

func download(ctx context.Context, conn *nats.Conn, stream string, consumers bool, to io.Writer) (description, error) {
	chunks, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return description{}, err
	}
	defer func() { _ = chunks.Unsubscribe() }() // it fails only if it is over already
	request, err := json.Marshal(delivery{Subject: chunks.Subject, NoConsumers: !consumers})
	if err != nil {
		return description{}, err
	}
	a, err := ask(ctx, conn, streams.API(conn)+"STREAM.SNAPSHOT."+stream, request)
	for more := true; more && err == nil; {
		more, err = copyChunk(ctx, chunks, to)
	}
	return a.description, err
}

func copyChunk(ctx context.Context, chunks *nats.Subscription, to io.Writer) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	msg, err := chunks.NextMsgWithContext(ctx)
	if err != nil {
		return false, err
	}
	if status := msg.Header.Get("Status"); status != "" && status != "204" {
		return false, fmt.Errorf("the snapshot broke off: %s %s", status, msg.Header.Get("Description"))
	}
	if _, err = to.Write(msg.Data); err == nil && msg.Reply != "" {
		err = msg.Respond(nil)
	}
	return len(msg.Data) > 0, err
}

// upload returns once every replica has the stream.
func upload(ctx context.Context, js jetstream.JetStream, d description, snapshot io.Reader) error {
	request, err := json.Marshal(d)
	if err != nil {
		return err
	}
	a, err := ask(ctx, js.Conn(), streams.API(js.Conn())+"STREAM.RESTORE."+d.Config.Name, request)
	if err != nil {
		return err
	}
	send := sender(func(chunk []byte) error { _, err := ask(ctx, js.Conn(), a.Subject, chunk); return err })
	// The server takes a whole block of the compression at a time, so the blocks must be small too.
	chunks := s2.NewWriter(send, s2.WriterBlockSize(chunkSize), s2.WriterConcurrency(1))
	_, err = io.Copy(chunks, s2.NewReader(snapshot))
	if err = cmp.Or(err, chunks.Close()); err != nil {
		return err
	}
	if err := send(nil); err != nil { // an empty chunk ends it, and is answered with the outcome
		return err
	}
	return awaitReplicas(ctx, js, d)
}

type sender func(chunk []byte) error

func (send sender) Write(chunk []byte) (int, error) { return len(chunk), send(chunk) }
