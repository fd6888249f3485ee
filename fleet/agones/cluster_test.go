package agones_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/agones"
)

// A cluster stands in for Agones. It follows the published contracts of the
// allocator and the autoscaler, and shares no type with the provider.
type cluster struct {
	t      *testing.T
	config agones.Config

	mu      sync.Mutex
	servers []*gameServer
	faults  []fault // one for each of the next calls
	calls   int
}

type gameServer struct {
	name, state         string
	labels, annotations map[string]string
}

// A fault is a status to answer with, or else loseReply.
type fault int

const loseReply fault = -1

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newClientCertificate(t *testing.T) (certificate *x509.Certificate, certFile, keyFile string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return must(x509.ParseCertificate(der)), writePEM(t, "CERTIFICATE", der), writePEM(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

// newCluster has a fleet "shooter" of version 1, with servers in these states.
func newCluster(t *testing.T, states ...string) *cluster {
	c := &cluster{t: t}
	for i, state := range states {
		labels := map[string]string{"agones.dev/fleet": "shooter"}
		c.servers = append(c.servers, &gameServer{fmt.Sprint("shooter-", i), state, labels, map[string]string{}})
	}
	client, certFile, keyFile := newClientCertificate(t)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /gameserverallocation", c.allocate)
	server := httptest.NewUnstartedServer(routes)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(client)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	c.config = agones.Config{
		Allocator: server.URL, Namespace: "games", Fleets: map[string]string{"1": "shooter"}, Port: "game",
		CertFile: certFile, KeyFile: keyFile, CAFile: writePEM(t, "CERTIFICATE", server.Certificate().Raw),
		Log: slog.New(slog.DiscardHandler),
	}
	return c
}

var legalLabel = regexp.MustCompile(`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$`)

func (c *cluster) allocate(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	refuse := func(status, code int, message string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %d, "message": %q, "details": []}`, code, message)
	}
	var planned fault
	if len(c.faults) > 0 {
		planned, c.faults = c.faults[0], c.faults[1:]
	}
	if planned > 0 {
		refuse(int(planned), 10, "a planned fault")
		return
	}

	var request struct {
		Namespace           string
		GameServerSelectors []struct {
			MatchLabels     map[string]string
			GameServerState string
		}
		Metadata struct{ Labels, Annotations map[string]string }
	}
	// Agones would drop a misspelt field in silence, which a test must not.
	strict := json.NewDecoder(r.Body)
	strict.DisallowUnknownFields()
	if err := strict.Decode(&request); err != nil {
		c.t.Error(err)
	}
	for _, value := range request.Metadata.Labels {
		if len(value) > 63 || !legalLabel.MatchString(value) {
			refuse(http.StatusBadRequest, 3, "invalid label")
			return
		}
	}
	for _, selector := range request.GameServerSelectors {
		for i, s := range c.servers {
			if request.Namespace != "games" || s.state != selector.GameServerState || !s.has(selector.MatchLabels) {
				continue
			}
			s.state = "ALLOCATED"
			maps.Copy(s.labels, request.Metadata.Labels)
			maps.Copy(s.annotations, request.Metadata.Annotations)
			if planned == loseReply {
				panic(http.ErrAbortHandler)
			}
			fmt.Fprintf(w, `{"gameServerName": %q, "address": "192.0.2.7", "nodeName": "node-1", "source": "local",
				"ports": [{"name": "metrics", "port": 9000}, {"name": "game", "port": %d}]}`, s.name, 7000+i)
			return
		}
	}
	refuse(http.StatusTooManyRequests, 8, "there is no available GameServer to allocate")
}

func (s *gameServer) has(labels map[string]string) bool {
	for key, value := range labels {
		if s.labels[key] != value {
			return false
		}
	}
	return true
}

func (c *cluster) count(state string) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.servers {
		if s.state == state {
			n++
		}
	}
	return n
}

func (c *cluster) annotation(server int, key string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.servers[server].annotations[key]
}

// autoscale calls the webhook, and returns the size that the fleet would be given.
func (c *cluster) autoscale(webhook http.Handler) int {
	review := fmt.Appendf(nil, `{"request": {"uid": "u-1", "name": "shooter", "namespace": "games", "labels": null, "status":
		{"replicas": %d, "readyReplicas": %d, "reservedReplicas": %d, "allocatedReplicas": %d, "allocations": 3}}, "response": null}`,
		len(c.servers), c.count("READY"), c.count("RESERVED"), c.count("ALLOCATED"))
	reply := httptest.NewRecorder()
	webhook.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(review)))
	var answer struct {
		Response struct {
			UID      string
			Scale    bool
			Replicas int
		}
	}
	if err := json.Unmarshal(reply.Body.Bytes(), &answer); err != nil || reply.Code != http.StatusOK || answer.Response.UID != "u-1" {
		c.t.Fatalf("the webhook answered %d %s", reply.Code, reply.Body)
	}
	if !answer.Response.Scale {
		return len(c.servers)
	}
	return answer.Response.Replicas
}
