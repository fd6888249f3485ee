package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/fleet/process/sandbox"
)

// isolate finds the best sandbox that the system offers, and says once what holds in it.
func (p *Provider) isolate() error {
	if p.config.Unconfined {
		p.log.Warn("servers are not isolated: each can read the manager's credentials and the other matches' rosters, and signal their servers")
		return nil
	}
	trial := &server{dir: filepath.Join(p.serversDir(), "trial"), record: record{Format: recordFormat, UID: p.config.FirstUID}}
	defer os.RemoveAll(trial.dir)
	err := errors.Join(os.RemoveAll(trial.dir), trial.makeDir())
	if trial.UID != 0 { // such a server must pass through these to its own folder
		err = errors.Join(err, allowPassage(p.config.Dir), allowPassage(p.serversDir()))
	}
	if err == nil {
		p.sandbox, err = sandbox.Open(append([]string{p.serversDir(), p.logsDir(), p.endingsDir(), p.dirLock.Name()}, p.config.Hide...), p.cell(trial))
	}
	if err != nil {
		return fmt.Errorf("isolate the servers: %w", err)
	}
	p.hiddenFiles = p.sandbox.Covered()

	report := p.sandbox.Report(p.cell(trial))
	if by := strings.Join(report.By, ", "); len(report.Gaps) == 0 {
		p.log.Info("servers are isolated", "by", by)
	} else {
		p.log.Warn("servers are not fully isolated", "by", by, "each", strings.Join(report.Gaps, "; "))
	}
	return nil
}

func allowPassage(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	return os.Chmod(dir, info.Mode()|0o111)
}

func (p *Provider) cell(s *server) sandbox.Cell {
	return sandbox.Cell{Dir: s.own(""), Log: p.logFile(s), UID: s.UID}
}

// coverAnew replaces the spare servers once a hidden path has been replaced. A mount covers a file, and not its name.
func (p *Provider) coverAnew(now time.Time) {
	was, is := p.hiddenFiles, p.sandbox.Covered()
	isNew := func(file os.FileInfo) bool {
		return !slices.ContainsFunc(was, func(old os.FileInfo) bool { return os.SameFile(old, file) })
	}
	if p.hiddenFiles = is; !slices.ContainsFunc(is, isNew) {
		return
	}
	p.log.Warn("a hidden file was replaced, so the servers that have a match now can read the new one: hide its folder, or write over it in place")
	for s := range p.servers() {
		if s.spare() {
			s.stop(now, nil)
		}
	}
}
