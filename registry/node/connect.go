package node

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Dial connects to NATS. Once it has, the connection is restored however long it is down.
func Dial(servers string, options ...nats.Option) (*nats.Conn, error) {
	defaults := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(5 * time.Second),
	}
	conn, err := nats.Connect(servers, append(defaults, options...)...)
	if malformed, ok := errors.AsType[*url.Error](err); ok {
		err = malformed.Err // the rest repeats the URL, with any password
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", Redacted(servers), err)
	}
	return conn, nil
}

// userInfo matches in URLs that lack a scheme or do not parse, as well as in good ones.
var userInfo = regexp.MustCompile(`(\s*\w+://)?[^,]*@`)

// Redacted drops any credentials from a list of URLs.
func Redacted(servers string) string { return userInfo.ReplaceAllString(servers, "$1") }

// connect logs in with the keys, until the node stops.
func (n *Node) connect() (*nats.Conn, error) {
	servers, options := n.URL, []nats.Option{
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				n.Log.Warn("disconnected from NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { n.Log.Info("reconnected to NATS", "url", conn.ConnectedUrlRedacted()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { n.Log.Error("NATS", "error", err) }),
	}
	if n.server != nil {
		// Left to itself, the connection would fail over to the cluster's other nodes.
		options = append(options, nats.IgnoreDiscoveredServers(), n.server.Own())
	}
	switch {
	case n.Keys == nil: // a socket is quicker than the in-process pipe, which has no buffer
	case n.server != nil:
		servers = strings.Replace(servers, "tls://", "nats://", 1) // there is no wire to protect
		options = append(options, n.Keys.Login(), n.server.InProcess())
	default:
		options = append(options, n.Keys.Login(), n.Keys.Roots())
	}
	conn, err := Dial(servers, append(options, n.Dial...)...)
	if err == nil {
		n.closers = append(n.closers, conn.Close)
	}
	return conn, err
}
