package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/caucus/caucus/fleet/join"
)

// The files in a server's directory, from which the next manager takes it over.
const (
	recordFile = "server.json"
	rosterFile = "roster.json" // appears whole, when there is a match
	readyFile  = "ready"       // the only one that the server writes
	// lockFile is held by the server, which inherits it. Unlike a process id,
	// a lock is not reused by a stranger after a crash or a reboot.
	lockFile = "lock"
)

const recordFormat = 1

var errLocked = errors.New("locked")

type record struct {
	Format  int       `json:"format"`
	Version string    `json:"version"`
	Port    int       `json:"port"`
	Address string    `json:"address"`
	Started time.Time `json:"started"`
	// PID is 0 if the manager died just as it started the server, which then
	// cannot be stopped but can still play its match.
	PID     int       `json:"pid"`
	Stopped time.Time `json:"stopped,omitzero"` // when it was asked to
}

type state int

const (
	starting state = iota
	ready
	busy
	stopping
)

// A server is one process and its directory.
type server struct {
	record
	dir           string
	state         state
	match, secret string
	queue         string     // its match's
	exit          chan error // nil unless this manager started it
}

func (s *server) id() string              { return filepath.Base(s.dir) }
func (s *server) path(file string) string { return filepath.Join(s.dir, file) }
func (s *server) spare() bool             { return s.state == starting || s.state == ready }

func (s *server) start(cmd *exec.Cmd) error {
	held, err := lock(s.path(lockFile))
	if err != nil {
		return err
	}
	defer held.Close()
	if err := s.write(recordFile, s.record); err != nil {
		return err
	}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{held}, detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	s.PID, s.exit = cmd.Process.Pid, make(chan error, 1)
	go func() { s.exit <- cmd.Wait() }()
	_ = s.write(recordFile, s.record) // see PID
	return nil
}

// adopt reads the directory of a server that an earlier manager started. It
// returns nil if the server has since exited.
func adopt(dir string) (*server, error) {
	s := &server{dir: dir}
	if !s.holdsLock() {
		return nil, os.RemoveAll(dir)
	}
	data, err := os.ReadFile(s.path(recordFile))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &s.record); err != nil {
		return nil, err
	}
	if s.Format != recordFormat {
		return nil, fmt.Errorf("its record has format %d, and this build reads %d", s.Format, recordFormat)
	}
	if !s.Stopped.IsZero() {
		s.state = stopping
		return s, nil
	}

	if data, err = os.ReadFile(s.path(rosterFile)); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	roster, err := join.ParseRoster(data)
	s.state, s.match, s.queue, s.secret = busy, roster.ID, roster.Queue, roster.Secret
	return s, err
}

func (s *server) holdsLock() bool {
	held, err := lock(s.path(lockFile))
	if err == nil {
		held.Close()
	}
	// In doubt, as when out of file descriptors, the server is alive.
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// exited reports whether the process has ended, and how, if that can be known.
// It kills whatever the process left running, and must not be asked again.
func (s *server) exited() (bool, error) {
	if s.exit == nil {
		if !s.holdsLock() {
			return true, nil
		} else if s.PID == 0 || exists(s.PID) {
			return false, nil
		}
		signalGroup(s.PID, syscall.SIGKILL)
		return true, nil
	}
	select {
	case err := <-s.exit:
		signalGroup(s.PID, syscall.SIGKILL)
		return true, err
	default:
		return false, nil
	}
}

// lastBeat returns when the server last touched its ready file, if that is there.
func (s *server) lastBeat() (time.Time, bool) {
	info, err := os.Stat(s.path(readyFile))
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

func (s *server) assign(roster join.Roster) error {
	roster.Address = s.Address
	if err := s.write(rosterFile, roster); err != nil {
		return err
	}
	s.state, s.match, s.queue, s.secret = busy, roster.ID, roster.Queue, roster.Secret
	return nil
}

// stop is recorded first, lest the next manager give a match to a dying server.
func (s *server) stop(now time.Time) {
	s.state, s.Stopped = stopping, now
	_ = s.write(recordFile, s.record) // a full disk must not keep servers running
	signalGroup(s.PID, syscall.SIGTERM)
}

// write replaces a file in one step, so that no reader sees a part of it.
func (s *server) write(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	draft := s.path(file + ".new")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.path(file))
}
