package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
)

// passwordLength gives 60 bits, and can still be typed.
const passwordLength = 12

// BootsWithin implements [manager.OnDemand].
func (p *Provider) BootsWithin() time.Duration {
	if !p.onDemand {
		return 0
	}
	return p.config.BootTimeout
}

// startFor starts a server whose command names its match.
func (p *Provider) startFor(now time.Time, pool *pool, roster join.Roster) (*server, error) {
	port, ok := p.ports.next()
	if !ok || p.closing {
		return nil, manager.ErrFull
	}
	s := p.newServer(now, pool, port)
	s.Booting = true
	if names(p.config.Command, "password") {
		s.Password = strings.ToLower(rand.Text()[:passwordLength])
		s.filling.password = s.Password
	}
	if err := p.start(now, pool, s, &roster); err != nil {
		p.log.Error("could not start a server", "match", roster.ID, "error", err)
		return nil, errors.New("the server could not be started")
	}
	p.log.Info("server has a match", "server", s.id(), "match", s.match(), "address", s.Address)
	return s, nil
}

// bootingPorts returns those on which a server is awaited.
func (p *Provider) bootingPorts() (ports []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.servers() {
		if s.state == busy && s.Booting {
			ports = append(ports, s.Port)
		}
	}
	return ports
}

// examineBooting judges a server by its port alone, since it knows nothing of Caucus.
func (p *Provider) examineBooting(now time.Time, s *server, open map[int]netip.Addr) {
	switch took := now.Sub(s.Started); {
	case open[s.Port].IsValid():
		s.Booting = false
		if err := s.save(); err != nil { // the next manager would take its exit for a failed boot
			p.log.Error("could not write a server's record", "server", s.id(), "error", err)
		}
		p.log.Info("server has opened its port", "server", s.id(), "match", s.match(), "after", took.Round(time.Millisecond))
	case took > p.config.BootTimeout:
		s.failure = fmt.Errorf("the server did not open its port within %v", p.config.BootTimeout)
		p.log.Warn("stopping a server", "because", s.failure, "port", s.Port, "log", p.logFile(s))
		s.stop(now, nil)
	}
}
