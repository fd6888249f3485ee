package broker_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/loopback"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/broker"
)

func freeAddress(t *testing.T) string {
	address, err := loopback.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func TestClientsAreToldTheAdvertisedAddress(t *testing.T) {
	for advertise, want := range map[string]string{"b.invalid:4000": "b.invalid:4000", "b.invalid": "b.invalid:PORT", "::1": "[::1]:PORT", "None": ""} {
		routes := []string{freeAddress(t), freeAddress(t)}
		a := startBroker(t, broker.Options{Name: "a", Cluster: routes[0], Routes: routes, Advertise: "127.0.0.1"})
		b := startBroker(t, broker.Options{Name: "b", Cluster: routes[1], Routes: routes, Advertise: advertise})
		registrytest.Eventually(t, "the nodes meet", func() bool { return !a.Isolated() })

		_, port, _ := net.SplitHostPort(strings.TrimPrefix(b.URL(), "nats://"))
		wanted := strings.Fields(strings.Replace(want, "PORT", port, 1))
		conn := registrytest.Connect(t, a.URL(), nats.NoReconnect())
		registrytest.Eventually(t, "a client is told of "+want+" alone", func() bool {
			return slices.EqualFunc(conn.DiscoveredServers(), wanted, func(told, want string) bool { return told == "nats://"+want })
		})
		conn.Close()
	}
	for _, bad := range []string{"nats://b.invalid:4222", "b.invalid:99999", ":4222", "a b"} {
		if _, err := broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: t.TempDir(), Advertise: bad}); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("advertising %q: %v", bad, err)
		}
	}
}

func TestAClientPastTheLimitIsRefused(t *testing.T) {
	url := startBroker(t, broker.Options{MaxConnections: 2}).URL()
	registrytest.Connect(t, url)
	registrytest.Connect(t, url)
	if _, err := nats.Connect(url, nats.Timeout(time.Minute)); err == nil {
		t.Error("a third client was taken")
	}
}

func TestOnlyOtherProcessesClientsAreDismissed(t *testing.T) {
	b := startBroker(t, broker.Options{})
	own, other := registrytest.Connect(t, b.URL(), b.Own(), nats.NoReconnect()), registrytest.Connect(t, b.URL(), nats.NoReconnect())
	if b.Dismiss(time.Hour); other.Flush() != nil {
		t.Fatal("a new client was dismissed")
	}
	b.Dismiss(0)
	registrytest.Eventually(t, "the client is gone", other.IsClosed)
	if err := own.Flush(); err != nil {
		t.Error("the process's own connection: ", err)
	}
}
