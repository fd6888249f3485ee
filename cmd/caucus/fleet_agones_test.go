package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
)

// startAllocator gives out one server, and writes the three files by which to reach it.
// Package agones has the faithful stand-in. This one is for tests of the wiring.
func startAllocator(t *testing.T, dir string) *httptest.Server {
	allocator := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			GameServerSelectors []struct{ GameServerState string }
			Metadata            json.RawMessage
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.GameServerSelectors[len(request.GameServerSelectors)-1].GameServerState != "READY" {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		fmt.Fprintf(w, `{"gameServerName": "shooter-1", "address": "192.0.2.7", "ports": [{"name": "game", "port": 7654}], "metadata": %s}`, request.Metadata)
	}))
	allocator.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	allocator.StartTLS()
	t.Cleanup(allocator.Close)
	key, _ := x509.MarshalPKCS8PrivateKey(allocator.TLS.Certificates[0].PrivateKey)
	write(t, dir, "client.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	for _, name := range []string{"client.crt", "allocator.crt"} {
		write(t, dir, name, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: allocator.Certificate().Raw})))
	}
	return allocator
}

// autoscale tells a webhook that a fleet has two servers ready, and returns its answer.
func autoscale(t *testing.T, token, address, namespace, fleet string) string {
	review := fmt.Sprintf(`{"request": {"uid": "u", "name": %q, "namespace": %q, "status": {"replicas": 2, "readyReplicas": 2}}}`, fleet, namespace)
	response, err := http.Post("http://agones:"+token+"@"+address+"/scale", "application/json", strings.NewReader(review))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestAnAgonesFleetIsScaledByItsWebhookAndHostsAMatch(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	allocator := startAllocator(t, dir)
	registry := registrytest.Start(t, "[[queue]]\nname = 'duel'\nteams = 2\nteam_size = 1\n"+
		"[[datacenter]]\nname = 'oregon'\nmanaged = true\n[datacenter.scaling]\nmin = 7\n")
	url := registry.URL
	manage := func(trust ...string) *program {
		return start(t, dir, append([]string{"fleet", "agones", "--nats", url, "--datacenter", "oregon", "--fleet", "1=shooter",
			"--allocator", allocator.URL, "--allocator-cert", "client.crt", "--allocator-key", "client.key",
			"--webhook", "127.0.0.1:0", "--webhook-token", "t0ken"}, trust...)...)
	}
	misnamed := manage("--allocator-ca", "allocator.crt", "--allocator-name", "allocator.test")
	if misnamed.await("--allocator-pin"); misnamed.exitCode() == 0 {
		t.Error("it started with a certificate that it cannot trust")
	}
	webhook := manage("--allocator-pin", "allocator.crt").await(`webhook=(\S+)\n`)
	if got := autoscale(t, "guess", webhook, "default", "shooter"); !strings.Contains(got, "refused") {
		t.Errorf("with the wrong token, got %s", got)
	}
	registrytest.Eventually(t, "the fleet is asked to grow", func() bool {
		return strings.Contains(autoscale(t, "t0ken", webhook, "default", "shooter"), `"scale":true,"replicas":7`)
	})

	start(t, dir, "register", "--nats", url, "--queue", "duel", "--player", "ada", "--ping", "oregon=20")
	start(t, dir, "register", "--nats", url, "--queue", "duel", "--player", "bo", "--ping", "oregon=20").await(`in oregon at 192\.0\.2\.7:7654`)

	// The autoscaler goes on counting ready servers, which no match can have.
	allocator.Close()
	registrytest.Eventually(t, "status shows the problem, and no ready server", func() bool {
		autoscale(t, "t0ken", webhook, "default", "shooter")
		status := registry.Status(t.Context())
		return len(status.Problems) == 1 && status.Problems[0].Kind == "host_failing" && status.Datacenters[0].Servers().Ready == 0
	})
	finish(t, dir, "top", "--nats", url, "--interval", "100ms").await("host oregon/agones: it cannot use the Agones allocator")
	metrics := httptest.NewRecorder()
	registry.Handler().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !strings.Contains(metrics.Body.String(), `caucus_failing_hosts{datacenter="oregon"} 1`) {
		t.Error("the metrics do not show it")
	}
}
