package process

import (
	"net"
	"testing"
)

func TestParsePorts(t *testing.T) {
	for text, want := range map[string]Ports{
		"7000-7099": {7000, 7099}, "7000 - 7099": {7000, 7099}, "7777": {7777, 7777},
		"": {}, "7099-7000": {}, "0-10": {}, "7000-": {}, "7000-70000": {}, "a-b": {},
	} {
		if got, err := ParsePorts(text); got != want || (err != nil) != (want == Ports{}) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestAPortThatAnotherProgramHoldsIsSkipped(t *testing.T) {
	other, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	held := other.LocalAddr().(*net.UDPAddr).Port
	if port, ok := (&portRing{Ports: Ports{held, held}}).next(); ok {
		t.Errorf("handed out %d", port)
	}
}

func FuzzParsePorts(f *testing.F) {
	f.Add("7000 - 7099")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParsePorts(text); err == nil && (p.Size() < 1 || p.First < 1 || p.Last > 65535) {
			t.Errorf("it gave %v", p)
		}
	})
}
