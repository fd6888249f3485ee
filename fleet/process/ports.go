package process

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Ports is a range with both ends included. Each server gets one port, so its
// size is the most servers that will run.
type Ports struct{ First, Last int }

// ParsePorts reads "7000-7099", or a single port.
func ParsePorts(text string) (Ports, error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	var p Ports
	p.First, _ = strconv.Atoi(strings.TrimSpace(first))
	p.Last, _ = strconv.Atoi(strings.TrimSpace(last))
	if !p.valid() {
		return Ports{}, fmt.Errorf("%q is not a range of ports, such as 7000-7099", text)
	}
	return p, nil
}

// Size returns how many ports there are.
func (p Ports) Size() int { return p.Last - p.First + 1 }

func (p Ports) valid() bool { return 0 < p.First && p.First <= p.Last && p.Last <= 65535 }

// A portRing hands out ports in turn, which keeps a finished match's stray
// packets away from the next for as long as possible.
type portRing struct {
	Ports
	turn  int
	inUse map[int]bool
}

func (r *portRing) next() (port int, ok bool) {
	size := r.Size()
	for range size {
		port, r.turn = r.First+r.turn, (r.turn+1)%size
		if !r.inUse[port] && withoutForks(func() bool { return unbound(port) }) {
			return port, true
		}
	}
	return 0, false
}

// unbound reports whether no other program has the port, for TCP or for UDP.
func unbound(port int) bool {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port})
	if err != nil {
		return false
	}
	defer tcp.Close()
	udp, err := net.ListenUDP("udp", &net.UDPAddr{Port: port})
	return err == nil && udp.Close() == nil
}
