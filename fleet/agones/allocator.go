package agones

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/internal/retry"
)

const (
	attempts      = 4
	attemptWithin = 2 * time.Second // an idle allocator can take 500 ms
	retryAfter    = 50 * time.Millisecond
)

type request struct {
	Namespace string     `json:"namespace"`
	Selectors []selector `json:"gameServerSelectors"` // the first that finds a server wins
	Metadata  metadata   `json:"metadata"`
}

// takes reports whether the request can take a ready server.
func (r request) takes() bool { return r.Selectors[len(r.Selectors)-1].State == "READY" }

type selector struct {
	Labels map[string]string `json:"matchLabels"`
	State  string            `json:"gameServerState"`
}

type metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// An allocator is the client of the Agones service of that name.
type allocator struct {
	url        string
	namespace  string
	client     *http.Client
	fullStatus int
	key        []byte
}

func newAllocator(config Config) (*allocator, error) {
	base, err := url.Parse(config.Allocator)
	if err != nil || base.Scheme != "https" || base.Host == "" {
		return nil, fmt.Errorf("allocator %q is not an https:// URL", config.Allocator)
	}
	secure, err := clientTLS(config, base.Hostname())
	if err != nil {
		return nil, err
	}
	key, err := os.ReadFile(config.KeyFile)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: probeEvery, PingTimeout: attemptWithin} // or all calls would share a dead connection
	return &allocator{
		url:        base.JoinPath("gameserverallocation").String(),
		namespace:  config.Namespace,
		client:     &http.Client{Transport: transport, Timeout: attemptWithin},
		fullStatus: config.FullStatus,
		key:        key,
	}, nil
}

// secretFor derives a match's secret from the private key. A random one would
// be overwritten when the allocation is repeated, and the tokens that players
// already hold would be void.
func (a *allocator) secretFor(match string) string { return join.Token(string(a.key), match, "") }

// allocate makes a request, which must be safe to repeat. It returns
// [manager.ErrFull] only if no attempt can have taken a server.
func (a *allocator) allocate(ctx context.Context, r request) (response, error) {
	var inDoubt error
	for attempt := 1; ; attempt++ {
		got, status, err := a.post(ctx, r)
		switch {
		case err == nil:
			return got, nil
		case status == a.fullStatus && inDoubt == nil:
			return response{}, manager.ErrFull
		case status == http.StatusConflict: // lost a race for one server
		case status == a.fullStatus || status/100 == 4:
			return response{}, errors.Join(inDoubt, err)
		case r.takes():
			inDoubt = err
		}
		if attempt == attempts || !retry.Sleep(ctx, time.Duration(attempt)*retryAfter) {
			return response{}, err
		}
	}
}

// post returns a status of 0 if no answer came.
func (a *allocator) post(ctx context.Context, r request) (got response, status int, err error) {
	got.call = rand.Text()
	labels := map[string]string{callLabel: got.call}
	maps.Copy(labels, r.Metadata.Labels)
	r.Namespace, r.Metadata.Labels = a.namespace, labels
	body, err := json.Marshal(r)
	if err != nil {
		return got, 0, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return got, 0, err
	}
	post.Header.Set("Content-Type", "application/json")
	reply, err := a.client.Do(post)
	if err != nil {
		return got, 0, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxBody))
	switch {
	case err != nil:
	case reply.StatusCode != http.StatusOK:
		err = fmt.Errorf("%s: %.200s", reply.Status, data)
	case json.Unmarshal(data, &got) != nil || got.Name == "":
		err = fmt.Errorf("the reply is no allocation: %.40q", data)
	}
	return got, reply.StatusCode, err
}

// unreachable reports whether a call failed for want of an allocator to answer it.
func unreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || os.IsTimeout(err)
}
