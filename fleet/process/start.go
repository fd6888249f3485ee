package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/caucus/caucus/fleet/join"
)

// A server's id is its start time and port, so ids sort by age.
const idTime = "20060102-150405.000"

var serverID = regexp.MustCompile(`^\d{8}-\d{6}\.\d{3}-\d+$`)

func (p *Provider) newServer(now time.Time, pool *pool, port int) *server {
	s := &server{
		dir:     filepath.Join(p.serversDir(), fmt.Sprintf("%s-%d", now.UTC().Format(idTime), port)),
		filling: filling{port: port, version: pool.version, kind: p.config.Kind},
		record: record{
			Format: recordFormat, Version: pool.version, Started: now,
			Port: port, Address: net.JoinHostPort(p.config.Host, strconv.Itoa(port)),
		},
	}
	if p.config.FirstUID != 0 {
		s.UID = p.config.FirstUID + port - p.config.Ports.First
	}
	return s
}

// start runs a new server, which is a spare if the roster is nil.
func (p *Provider) start(now time.Time, pool *pool, s *server, roster *join.Roster) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(s.dir), os.RemoveAll(p.logFile(s)))
		}
	}()
	if err := p.furnish(now, s, roster); err != nil {
		return err
	}
	command, err := s.filling.fill(p.config.Command)
	if err != nil {
		return err
	}
	// A file, since a pipe would break when the manager goes.
	output, err := os.OpenFile(p.logFile(s), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()

	cmd := p.sandbox.Command(context.Background(), p.cell(s), command, p.environment(s)) // it may outlive this process
	cmd.Stdout, cmd.Stderr = output, output
	if err := s.give(output.Name()); err != nil {
		return err
	}
	if err := s.start(cmd); err != nil {
		return err
	}
	pool.servers, p.ports.inUse[s.Port] = append(pool.servers, s), true
	return nil
}

// furnish makes a server's directory, with all that it is to find there.
func (p *Provider) furnish(now time.Time, s *server, roster *join.Roster) error {
	if err := s.makeDir(); err != nil {
		return err
	}
	if p.config.CA != "" { // whose own folder may be hidden
		authority, err := os.ReadFile(p.config.CA)
		if err == nil {
			err = s.write(s.own(caFile), authority)
		}
		if err != nil {
			return err
		}
	}
	if roster == nil {
		return nil
	}
	return s.assign(*roster, now)
}
