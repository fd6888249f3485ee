package access

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// A Scope is all that a game server's token is good for.
type Scope struct {
	Datacenter string `json:"datacenter,omitempty"`
	Queue      string `json:"queue,omitempty"`
	// Match is the id of the match that the server was started for, or else the id under which it reports.
	Match string `json:"match,omitempty"`
	// Allocated says that the registry follows that match, and gives the server no players once it is over.
	Allocated bool `json:"allocated,omitempty"`
}

// Issue returns a game server's token, signed by the authority's key or by the registry's.
func (s Scope) Issue(key ed25519.PrivateKey, life time.Duration) (string, error) {
	if err := s.check(); err != nil {
		return "", err
	}
	s.Datacenter, s.Queue = strings.ToLower(s.Datacenter), strings.ToLower(s.Queue)
	hash := sha256.Sum256([]byte(s.Datacenter + "." + s.Queue + "." + s.Match))
	return sign(key, Identity{Server, hex.EncodeToString(hash[:16])}, s, life)
}

func (s Scope) check() error {
	for _, name := range []string{s.Datacenter, s.Queue, s.Match} {
		if !api.ValidName(name) {
			return fmt.Errorf("a server's token names a datacenter, a queue and a match, but %w", errName(name))
		}
	}
	return nil
}
