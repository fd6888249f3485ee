package ping_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/caucus/caucus/datacenter/ping"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		log.Panic(err)
	}
	go func() { _ = ping.Beacon{}.Serve(ctx, conn) }()

	for name, trip := range ping.Measure(ctx, map[string]string{"oregon": conn.LocalAddr().String()}) {
		fmt.Println(name, trip > 0)
	}
	// Output: oregon true
}
