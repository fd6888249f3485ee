package agones

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	pageSize   = 100 // GameServers, each with a roster of up to 256 KiB
	pageWithin = time.Minute
	watchFor   = 5 * time.Minute
)

// A gameServer is as much of that Kubernetes object as is needed.
type gameServer struct {
	Metadata struct {
		Name            string            `json:"name"`
		ResourceVersion string            `json:"resourceVersion"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
	Status struct {
		State string `json:"state"`
	} `json:"status"`
}

// A refusal is the Status by which Kubernetes says why it will not do something.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r refusal) Error() string { return fmt.Sprintf("status %d: %.400s", r.Code, r.Message) }

// refusedWith returns the status of a refusal, or zero for any other outcome.
func refusedWith(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.Code
}

// kubernetes is the client of the API server, for the GameServers that one manager has taken.
type kubernetes struct {
	servers   *url.URL
	selector  string
	tokenFile string // is read for each call, since the kubelet renews it
	client    *http.Client
}

func newKubernetes(config Config) (*kubernetes, error) {
	base, err := url.Parse(config.Kubernetes)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" || base.Host == "" {
		return nil, fmt.Errorf("kubernetes %q is not an https:// or http:// URL", config.Kubernetes)
	}
	transport := &http.Transport{ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second}}
	k := &kubernetes{
		servers:  base.JoinPath("apis/agones.dev/v1/namespaces", config.Namespace, "gameservers"),
		selector: managerLabel + "=" + asLabel(config.Manager), client: &http.Client{Transport: transport},
	}
	if base.Scheme == "http" { // a proxy, which logs in by itself
		return k, nil
	}
	authorities, err := readCertificates(filepath.Join(config.ServiceAccount, "ca.crt"))
	if err != nil {
		return nil, fmt.Errorf("service account: %w", err)
	}
	transport.TLSClientConfig, k.tokenFile = &tls.Config{RootCAs: poolOf(authorities)}, filepath.Join(config.ServiceAccount, "token")
	return k, nil
}

// list visits every server, and returns the version from which to watch them.
func (k *kubernetes) list(ctx context.Context, visit func(gameServer)) (version string, err error) {
	query := url.Values{"labelSelector": {k.selector}, "limit": {strconv.Itoa(pageSize)}}
	for {
		var page struct {
			Metadata struct{ ResourceVersion, Continue string }
			Items    []gameServer
		}
		if err := k.get(ctx, pageWithin, query, func(body *json.Decoder) error { return body.Decode(&page) }); err != nil {
			return "", err
		}
		for _, s := range page.Items {
			visit(s)
		}
		if page.Metadata.Continue == "" {
			return page.Metadata.ResourceVersion, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// watch passes on each change since a version, for a while. It returns the version that it reached, even with an error.
func (k *kubernetes) watch(ctx context.Context, version string, changed func(s gameServer, deleted bool)) (string, error) {
	query := url.Values{
		"labelSelector": {k.selector}, "watch": {"true"}, "allowWatchBookmarks": {"true"},
		"resourceVersion": {version}, "timeoutSeconds": {fmt.Sprint(watchFor.Seconds())},
	}
	err := k.get(ctx, watchFor+pageWithin, query, func(body *json.Decoder) error {
		for {
			var event struct {
				Type   string
				Object json.RawMessage
			}
			if err := body.Decode(&event); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if event.Type == "ERROR" {
				var r refusal
				return errors.Join(json.Unmarshal(event.Object, &r), r)
			}
			var s gameServer
			if err := json.Unmarshal(event.Object, &s); err != nil {
				return err
			}
			if version = s.Metadata.ResourceVersion; event.Type != "BOOKMARK" {
				changed(s, event.Type == "DELETED")
			}
		}
	})
	return version, err
}

// remove has a server's pod stopped. One that has gone is no error.
func (k *kubernetes) remove(ctx context.Context, name string) error {
	reply, err := k.do(ctx, http.MethodDelete, k.servers.JoinPath(name).String())
	if err == nil {
		return reply.Body.Close()
	} else if refusedWith(err) == http.StatusNotFound {
		return nil
	}
	return err
}

func (k *kubernetes) get(ctx context.Context, within time.Duration, query url.Values, read func(*json.Decoder) error) error {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	reply, err := k.do(ctx, http.MethodGet, k.servers.String()+"?"+query.Encode())
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return read(json.NewDecoder(reply.Body))
}

func (k *kubernetes) do(ctx context.Context, method, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	if k.tokenFile != "" {
		token, err := os.ReadFile(k.tokenFile)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	reply, err := k.client.Do(request)
	if err != nil || reply.StatusCode/100 == 2 {
		return reply, err
	}
	defer reply.Body.Close()
	var r refusal
	_ = json.NewDecoder(io.LimitReader(reply.Body, maxBody)).Decode(&r) // a proxy's has no message
	r.Code = reply.StatusCode
	return nil, r
}
