package loopback

import (
	"net"
	"testing"
)

func TestAnAddressInUseIsPassedOver(t *testing.T) {
	taken, err := FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", taken)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	tried.Add(-1) // so that it comes up again
	if next, err := FreeAddress(); next == taken || err != nil {
		t.Errorf("with %s taken, got %q and %v", taken, next, err)
	}
}
