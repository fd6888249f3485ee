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
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/agones"
)

// A cluster stands in for Agones 1.60, as its chart installs it, and shares no
// type with the provider. Its allocator batches more briefly than the real one.
type cluster struct {
	t      testing.TB
	config agones.Config
	server *httptest.Server
	secure *atomic.Pointer[tls.Config]

	mu      sync.Mutex
	servers []*gameServer
	faults  []fault // one for each of the next calls
	calls   int
	changed func(*gameServer)
	late    func()   // carries out the call that the fault overtaken held back
	log     []string // the allocator's: every request and reply
	ports   []string // of each server, in order; all but the first have one number
	node    string   // the address of each, and the list of them, as JSON
}

type gameServer struct {
	name, state         string
	labels, annotations map[string]string
}

// A fault is a status to answer with, or else one of these.
type fault int

const (
	none      fault = 0
	loseReply fault = -1
	overtaken fault = -2 // the call fails, and takes effect later
	batchWait       = 5 * time.Millisecond
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writePEM(t testing.TB, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// newCertificate has no name unless given one, like those of the Agones chart.
func newCertificate(t testing.TB, names ...string) (certificate *x509.Certificate, certFile, keyFile string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), DNSNames: names}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return must(x509.ParseCertificate(der)), writePEM(t, "CERTIFICATE", der), writePEM(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

// newCluster has a fleet "shooter" of version 1, with servers in these states.
func newCluster(t testing.TB, states ...string) *cluster {
	c := &cluster{t: t, ports: []string{"metrics", "game"}, node: `"address": "192.0.2.7"`, changed: func(*gameServer) {}}
	for i, state := range states {
		labels := map[string]string{"agones.dev/fleet": "shooter"}
		c.servers = append(c.servers, &gameServer{fmt.Sprint("shooter-", i), state, labels, map[string]string{}})
	}
	c.listen()
	return c
}

// listen starts an allocator with new certificates, and sets the config to fit it.
func (c *cluster) listen(names ...string) {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /gameserverallocation", c.allocate)
	c.server = httptest.NewUnstartedServer(routes)
	secure := new(atomic.Pointer[tls.Config])
	c.secure, c.server.TLS = secure, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return secure.Load(), nil }}
	c.server.EnableHTTP2, c.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	c.server.StartTLS()
	c.t.Cleanup(c.server.Close)

	c.config = agones.Config{Allocator: c.server.URL, Namespace: "games", Fleets: map[string]string{"1": "shooter"}, Port: "game", Log: slog.New(slog.DiscardHandler)}
	c.config.PinFile, c.config.CertFile, c.config.KeyFile = c.upgrade(names...)
}

// upgrade restarts the allocator with new certificates for both ends, as its chart does, and returns their files.
func (c *cluster) upgrade(names ...string) (ownCert, certFile, keyFile string) {
	client, certFile, keyFile := newCertificate(c.t)
	_, ownCert, ownKey := newCertificate(c.t, names...)
	secure := &tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(ownCert, ownKey))}, NextProtos: []string{"h2"},
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	secure.ClientCAs.AddCert(client)
	c.secure.Store(secure)
	c.server.CloseClientConnections()
	return ownCert, certFile, keyFile
}

type allocation struct {
	Namespace           string
	GameServerSelectors []struct {
		MatchLabels     map[string]string
		GameServerState string
	}
	Metadata struct{ Labels, Annotations map[string]string }
}

var legalLabel = regexp.MustCompile(`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$`)

func (c *cluster) allocate(w http.ResponseWriter, r *http.Request) {
	var request allocation
	// Agones would drop a misspelt field in silence, which a test must not.
	strict := json.NewDecoder(r.Body)
	strict.DisallowUnknownFields()
	if err := strict.Decode(&request); err != nil {
		c.t.Error(err)
	}
	time.Sleep(batchWait)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	c.log = append(c.log, fmt.Sprint(request))
	refuse := func(status, code int, message string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %d, "message": %q, "details": []}`, code, message)
	}
	var planned fault
	if len(c.faults) > 0 {
		planned, c.faults = c.faults[0], c.faults[1:]
	}
	switch {
	case planned > 0:
		refuse(int(planned), 10, "a planned fault")
		return
	case planned == overtaken:
		// It chooses now, from a list that the retry's choice is not yet in.
		s := c.choose(request)
		s.state = "CHOSEN"
		c.late = func() { s.apply(request); c.changed(s) }
		panic(http.ErrAbortHandler)
	}
	for _, value := range request.Metadata.Labels {
		if len(value) > 63 || !legalLabel.MatchString(value) {
			refuse(http.StatusInternalServerError, 2, "invalid label")
			return
		}
	}
	s := c.choose(request)
	if s == nil {
		refuse(http.StatusTooManyRequests, 8, "there is no available GameServer to allocate")
		return
	}
	s.apply(request)
	c.changed(s)
	if planned == loseReply {
		panic(http.ErrAbortHandler)
	}
	reply := c.describe(s)
	c.log = append(c.log, reply)
	fmt.Fprint(w, reply)
}

func (c *cluster) choose(request allocation) *gameServer {
	for _, selector := range request.GameServerSelectors {
		for _, s := range c.servers {
			if request.Namespace == "games" && s.state == selector.GameServerState && s.has(selector.MatchLabels) {
				return s
			}
		}
	}
	return nil
}

func (s *gameServer) apply(request allocation) {
	s.state = "ALLOCATED"
	maps.Copy(s.labels, request.Metadata.Labels)
	maps.Copy(s.annotations, request.Metadata.Annotations)
}

func (c *cluster) describe(s *gameServer) string {
	ports := []string{fmt.Sprintf(`{"name": %q, "port": 9000}`, c.ports[0])}
	for _, name := range c.ports[1:] {
		ports = append(ports, fmt.Sprintf(`{"name": %q, "port": %d}`, name, 7000+slices.Index(c.servers, s)))
	}
	return fmt.Sprintf(`{"gameServerName": %q, %s, "nodeName": "node-1", "source": "local", "ports": [%s], "metadata": {"labels": %s, "annotations": %s}}`,
		s.name, c.node, strings.Join(ports, ","), must(json.Marshal(s.labels)), must(json.Marshal(s.annotations)))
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

// review is what the autoscaler sends for a fleet.
func (c *cluster) review(fleet string) io.Reader {
	return bytes.NewReader(fmt.Appendf(nil, `{"request": {"uid": "u-1", "name": %q, "namespace": "games", "labels": null, "status":
		{"replicas": %d, "readyReplicas": %d, "reservedReplicas": %d, "allocatedReplicas": %d, "allocations": 3}}, "response": null}`,
		fleet, len(c.servers), c.count("READY"), c.count("RESERVED"), c.count("ALLOCATED")))
}

// sizeFrom returns the size that the autoscaler would set, or the text of its Event.
func (c *cluster) sizeFrom(reply *http.Response, url string) (size int, event string) {
	defer reply.Body.Close()
	var answer struct {
		Response struct {
			UID      string
			Scale    bool
			Replicas int
		}
	}
	if reply.StatusCode != http.StatusOK {
		return 0, fmt.Sprintf("status %d from %s", reply.StatusCode, url)
	} else if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil {
		return 0, err.Error()
	}
	if answer.Response.UID != "u-1" {
		c.t.Errorf("the webhook answered %+v", answer)
	}
	if !answer.Response.Scale {
		return len(c.servers), ""
	}
	return answer.Response.Replicas, ""
}

// autoscaleBy calls a webhook over the network.
func (c *cluster) autoscaleBy(url, fleet string) (size int, event string) {
	reply, err := http.Post(url, "application/json", c.review(fleet))
	if err != nil {
		return 0, err.Error()
	}
	return c.sizeFrom(reply, url)
}

// autoscale calls the handler itself, which must answer.
func (c *cluster) autoscale(webhook http.Handler) int {
	reply := httptest.NewRecorder()
	webhook.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", c.review("shooter")))
	size, event := c.sizeFrom(reply.Result(), "/")
	if event != "" {
		c.t.Fatal(event)
	}
	return size
}
