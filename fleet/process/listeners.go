package process

import (
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The states of an open port, in the tables of /proc/net.
const udpUnconnected, tcpListening = "07", "0A"

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// addListeners reads one of those tables, for the wanted ports that are not yet known to be open.
func addListeners(open map[int]netip.Addr, table, state string, wanted []int) {
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != state {
			continue
		}
		hexAddress, hexPort, _ := strings.Cut(fields[1], ":")
		port, err := strconv.ParseUint(hexPort, 16, 16)
		if err != nil || !slices.Contains(wanted, int(port)) || open[int(port)].IsValid() {
			continue
		}
		words, _ := hex.DecodeString(hexAddress)
		for at := 0; at+4 <= len(words); at += 4 {
			binary.NativeEndian.PutUint32(words[at:], binary.BigEndian.Uint32(words[at:]))
		}
		if address, ok := netip.AddrFromSlice(words); ok && address.IsUnspecified() {
			open[int(port)] = loopback
		} else if ok {
			open[int(port)] = address.Unmap()
		}
	}
}

// knock finds the ports that are open on loopback, where there is no such table.
// To bind one and see if that fails could take it from the server that is about to.
func knock(ports []int) map[int]netip.Addr {
	open := map[int]netip.Addr{}
	for _, port := range ports {
		address := netip.AddrPortFrom(loopback, uint16(port)).String()
		if conn, err := net.DialTimeout("tcp", address, time.Second); err == nil {
			conn.Close()
			open[port] = loopback
		} else if takesPackets(address) {
			open[port] = loopback
		}
	}
	return open
}

// takesPackets relies on loopback to refuse at once a packet for a port that is closed.
func takesPackets(address string) bool {
	conn, err := net.Dial("udp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	if _, err = conn.Write([]byte{0}); err == nil {
		_ = conn.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		_, err = conn.Read(make([]byte, 1))
	}
	return err == nil || os.IsTimeout(err)
}
