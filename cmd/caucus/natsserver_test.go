package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// With this argument, the test binary is nats-server. To try another release of that, name its binary in NATS_SERVER.
const beNATS = "be-nats-server"

func init() {
	if len(os.Args) < 2 || os.Args[1] != beNATS {
		return
	}
	options, err := server.ConfigureOptions(flag.NewFlagSet(beNATS, flag.ExitOnError), os.Args[2:], nil, nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	os.Exit(0)
}

// A natsServer is someone else's: a stock server with a configuration file.
type natsServer struct {
	*program
	address string
}

// startNATS returns once the server takes clients, on loopback. The variables are as for [start].
func startNATS(t *testing.T, dir, name, conf string, variables ...string) natsServer {
	t.Helper()
	if strings.Contains(conf, "example.com") {
		t.Fatalf("this would dial a host from the manual:\n%s", conf)
	}
	write(t, dir, name+".conf", fmt.Sprintf("server_name: %s\n%s", name, conf))
	address := freeAddress()
	host, port, _ := net.SplitHostPort(address)
	self, _ := os.Executable()
	binary := cmp.Or(os.Getenv("NATS_SERVER"), self)
	if binary == self {
		variables = append(variables, beNATS)
	}
	p := startBinary(t, binary, dir, append(variables, "-c", name+".conf", "-a", host, "-p", port)...)
	p.await("Server is ready")
	return natsServer{p, address}
}
