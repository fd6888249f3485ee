package broker

import (
	"fmt"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/pass"
)

// A secured server, embedded or not, knows one user: the registry. About anyone
// else it asks the registry's gate, so that no server has permissions of its own.

const (
	// Account is where the embedded server keeps its streams, secured or not.
	Account = server.DEFAULT_GLOBAL_ACCOUNT
	// ExternalAccount is the account that [Config] sets up.
	ExternalAccount = "CAUCUS"

	// A token arrives on the protocol's first line.
	maxControlLine = pass.MaxSize + server.MAX_CONTROL_LINE_SIZE
	// handshakeSeconds, for each of TLS and the token, allows for a bad mobile link.
	handshakeSeconds = 5
)

func secure(options *server.Options, node *keys.Node) {
	options.Nkeys = []*server.NkeyUser{{Nkey: node.User.Public}}
	options.AuthCallout = &server.AuthCallout{Issuer: node.Issuer.Public, AuthUsers: []string{node.User.Public}}
	options.MaxControlLine, options.AuthTimeout = maxControlLine, handshakeSeconds
	options.TLSConfig, options.TLSTimeout = node.PublicTLS(), handshakeSeconds
	if options.Cluster.Port != 0 {
		options.Cluster.TLSConfig, options.Cluster.TLSTimeout = node.ClusterTLS(), handshakeSeconds
	}
	if options.LeafNode.Port != 0 {
		options.LeafNode.TLSConfig, options.LeafNode.TLSTimeout, options.LeafNode.AuthTimeout = node.PublicTLS(), handshakeSeconds, handshakeSeconds
	}
	if options.Websocket.Port != 0 {
		options.Websocket.TLSConfig = node.PublicTLS()
	}
}

// Config returns what an existing NATS server must include in its configuration
// to be secured as the embedded one is. It holds no secret.
func Config(node *keys.Node) string {
	return fmt.Sprintf(`# Made by "caucus keys nats-config". The registry logs in with its own key, and
# decides what every other connection to its account may do.
accounts {
  %[1]s {
    jetstream: enabled
    users: [{nkey: %[2]s}]
  }
}
authorization {
  timeout: %[5]d
  auth_callout {
    account: %[1]s
    allowed_accounts: [%[1]s]
    auth_users: [%[2]s]
    issuer: %[3]s
  }
}
max_control_line: %[4]d
`, ExternalAccount, node.User.Public, node.Issuer.Public, maxControlLine, handshakeSeconds)
}
