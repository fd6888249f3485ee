package agones

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
)

// addressTypes are those that a Kubernetes node has, the public ones first.
var addressTypes = []string{"ExternalDNS", "ExternalIP", "InternalDNS", "InternalIP", "Hostname", "PodIP"}

const shortestKey = 16

// A response describes the GameServer that a call selected.
type response struct {
	Name      string    `json:"gameServerName"`
	Address   string    `json:"address"`
	Addresses []address `json:"addresses"`
	Ports     []port    `json:"ports"`
	Metadata  metadata  `json:"metadata"`

	call string // the value of callLabel that was written to it
}

type address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

type port struct {
	Name string `json:"name"`
	Port int    `json:"port"`
}

// serverOf says where players go, and what signs their tokens. It fails if the
// server does not fit the config.
func (p *Provider) serverOf(got response, roster join.Roster) (manager.Server, error) {
	host, hostErr := got.host(p.config.AddressType)
	number, portErr := got.port(p.config.Port)
	secret, secretErr := got.secret(roster, p.config.RosterKeys)
	if err := errors.Join(hostErr, portErr, secretErr); err != nil {
		p.log.Error("a game server does not fit the manager's settings", "server", got.Name, "error", err)
		return manager.Server{}, errors.New("the game server does not fit its manager's settings")
	}
	return manager.Server{ID: got.Name, Address: net.JoinHostPort(host, strconv.Itoa(number)), Secret: secret}, nil
}

func (r response) host(kind string) (string, error) {
	var found []string
	for _, a := range r.Addresses {
		if a.Type == kind || kind == "" && slices.Contains(addressTypes[:2], a.Type) {
			found = append(found, a.Address)
		}
	}
	switch {
	case len(found) > 0 && !slices.Contains(found, r.Address):
		return found[0], nil
	case len(found) > 0 || kind == "":
		return r.Address, nil
	}
	return "", fmt.Errorf("it has no address of type %s, only %v", kind, r.Addresses)
}

func (r response) port(name string) (int, error) {
	// Agones splits a TCPUDP port in two, with suffixes to the name and the same number.
	for _, suffix := range []string{"", "-udp", "-tcp"} {
		if i := slices.IndexFunc(r.Ports, func(p port) bool { return name == "" || p.Name == name+suffix }); i >= 0 {
			return r.Ports[i].Port, nil
		}
	}
	return 0, fmt.Errorf("it has no port named %q, only %v", name, r.Ports)
}

// secret works out the match's secret as the game server will.
func (r response) secret(roster join.Roster, keys string) (string, error) {
	name := r.Metadata.Labels[KeyLabel]
	switch {
	case name == "":
		return roster.Secret, nil
	case keys == "" || !labelValue.MatchString(name):
		return "", fmt.Errorf("its label %s names the roster key %q, which the manager was not given", KeyLabel, name)
	}
	key, err := os.ReadFile(filepath.Join(keys, name))
	if err == nil && len(bytes.TrimSpace(key)) < shortestKey {
		err = fmt.Errorf("the roster key %q is shorter than %d bytes", name, shortestKey)
	}
	return roster.WithKey(key).Secret, err
}
