package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
)

// nats.go has no calls for snapshots, so this file speaks that part of JetStream's API.

const (
	chunkSize = 128 << 10
	patience  = 30 * time.Second // with any one message
)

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

func download(ctx context.Context, conn *nats.Conn, stream string, to io.Writer) (description, error) {
	chunks, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return description{}, err
	}
	defer func() { _ = chunks.Unsubscribe() }() // it fails only if it is over already
	request, err := json.Marshal(delivery{Subject: chunks.Subject, NoConsumers: true})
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

func upload(ctx context.Context, conn *nats.Conn, d description, from io.Reader) error {
	request, err := json.Marshal(d)
	if err != nil {
		return err
	}
	a, err := ask(ctx, conn, streams.API(conn)+"STREAM.RESTORE."+d.Config.Name, request)
	// An empty chunk ends it, and is answered with the outcome.
	for chunk, n := make([]byte, chunkSize), chunkSize; n > 0 && err == nil; {
		if n, err = io.ReadFull(from, chunk); err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			_, err = ask(ctx, conn, a.Subject, chunk[:n])
		}
	}
	return err
}
