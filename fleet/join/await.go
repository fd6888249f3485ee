package join

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// The environment that "caucus fleet process" gives each game server.
const (
	EnvServer     = "CAUCUS_SERVER" // its id
	EnvDatacenter = "CAUCUS_DATACENTER"
	EnvVersion    = "CAUCUS_GAME_VERSION"
	EnvKind       = "CAUCUS_SERVER_KIND" // empty unless its manager has one
	EnvPort       = "CAUCUS_PORT"        // its own, for TCP and UDP
	EnvAddress    = "CAUCUS_ADDRESS"     // the host:port that players are given
	EnvReadyFile  = "CAUCUS_READY_FILE"
	EnvRosterFile = "CAUCUS_ROSTER_FILE"
)

// Await tells "caucus fleet process" that this server is ready, keeps saying
// so, and returns the roster once there is a match. Call it when the port is
// open: players may arrive a moment before it returns.
func Await(ctx context.Context) (Roster, error) {
	readyFile, rosterFile := os.Getenv(EnvReadyFile), os.Getenv(EnvRosterFile)
	if readyFile == "" || rosterFile == "" {
		return Roster{}, fmt.Errorf("%s and %s are not set: start this server with caucus fleet process", EnvReadyFile, EnvRosterFile)
	}
	var beat time.Time
	for look := time.Tick(20 * time.Millisecond); ; {
		if time.Since(beat) >= time.Second {
			beat = time.Now()
			if err := os.WriteFile(readyFile, []byte("ready\n"), 0o600); err != nil {
				return Roster{}, err
			}
		}
		if data, err := os.ReadFile(rosterFile); err == nil {
			return ParseRoster(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Roster{}, err
		}
		select {
		case <-ctx.Done():
			return Roster{}, ctx.Err()
		case <-look:
		}
	}
}
