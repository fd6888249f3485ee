package process

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/access"
)

// inherited are the variables that a server gets from its manager, beside those that begin with LC_. None holds a secret.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// environment returns a server's. Of two variables with one name, the later counts.
func (p *Provider) environment(s *server) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, "LC_")
	})
	if s.UID != 0 {
		env = append(env, "HOME="+s.own("")) // the manager's is not its to use
	}
	if p.config.Secured {
		env = append(env, access.EnvCredentials+"="+s.own(tokenFile))
	}
	if p.config.CA != "" {
		env = append(env, access.EnvCA+"="+s.own(caFile))
	}
	return append(append(env, p.config.Env...),
		join.EnvServer+"="+s.id(),
		join.EnvDatacenter+"="+p.config.Datacenter,
		join.EnvVersion+"="+s.Version,
		join.EnvKind+"="+p.config.Kind,
		join.EnvPort+"="+strconv.Itoa(s.Port),
		join.EnvAddress+"="+s.Address,
		join.EnvReadyFile+"="+s.own(readyFile),
		join.EnvRosterFile+"="+s.own(rosterFile),
	)
}
