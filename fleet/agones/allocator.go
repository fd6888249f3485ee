package agones

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

type selector struct {
	Labels map[string]string `json:"matchLabels"`
	State  string            `json:"gameServerState"`
}

type metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type response struct {
	Name    string `json:"gameServerName"`
	Address string `json:"address"`
	Ports   []struct {
		Name string `json:"name"`
		Port int    `json:"port"`
	} `json:"ports"`
}

// An allocator is the client of the Agones service of that name.
type allocator struct {
	url        string
	client     *http.Client
	fullStatus int
	key        []byte
}

func newAllocator(config Config) (*allocator, error) {
	base, err := url.Parse(config.Allocator)
	if err != nil || base.Scheme != "https" || base.Host == "" {
		return nil, fmt.Errorf("allocator %q is not an https:// URL", config.Allocator)
	}
	certificate := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		return &pair, err
	}
	if _, err := certificate(nil); err != nil {
		return nil, fmt.Errorf("client certificate: %w", err)
	}
	key, err := os.ReadFile(config.KeyFile)
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{GetClientCertificate: certificate}
	if config.CAFile != "" {
		authority, err := os.ReadFile(config.CAFile)
		if err != nil {
			return nil, err
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s holds no PEM certificate", config.CAFile)
		}
	}
	transport := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	return &allocator{
		url:        base.JoinPath("gameserverallocation").String(),
		client:     &http.Client{Transport: transport, Timeout: attemptWithin},
		fullStatus: config.FullStatus,
		key:        key,
	}, nil
}

// secretFor derives a match's secret from the private key. A random one would
// be overwritten when a restarted manager repeats the allocation, and the
// tokens that players already hold would be void.
func (a *allocator) secretFor(match string) string { return join.Token(string(a.key), match, "") }

// allocate makes a request, which must be safe to repeat. It returns
// [manager.ErrFull] only if no attempt can have taken a server.
func (a *allocator) allocate(ctx context.Context, r request) (response, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return response{}, err
	}
	var inDoubt error
	for attempt := 1; ; attempt++ {
		got, status, err := a.post(ctx, body)
		switch {
		case err == nil:
			return got, nil
		case status == a.fullStatus && inDoubt == nil:
			return response{}, manager.ErrFull
		case status == http.StatusConflict: // lost a race for one server
		case status == a.fullStatus || status/100 == 4:
			return response{}, errors.Join(inDoubt, err)
		default:
			inDoubt = err
		}
		if attempt == attempts || !retry.Sleep(ctx, time.Duration(attempt)*retryAfter) {
			return response{}, err
		}
	}
}

// post returns a status of 0 if no answer came.
func (a *allocator) post(ctx context.Context, body []byte) (got response, status int, err error) {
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
