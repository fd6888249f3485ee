package process

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// logsKept is how many servers that have exited still have their logs.
const logsKept = 100

// blankedAtOnce is how much of a log is searched in one round.
const blankedAtOnce = 64 << 10

func (p *Provider) logsDir() string          { return filepath.Join(p.config.Dir, "logs") }
func (p *Provider) logFile(s *server) string { return filepath.Join(p.logsDir(), s.id()+".log") }

// blankPassword writes over the password in what a server has lately logged. Many begin by printing their command.
func (p *Provider) blankPassword(s *server) {
	if s.Password == "" {
		return
	}
	if info, err := os.Stat(p.logFile(s)); err != nil || info.Size() == s.blanked {
		return
	}
	log, err := os.OpenFile(p.logFile(s), os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer log.Close()
	text, from := make([]byte, blankedAtOnce), max(s.blanked-int64(len(s.Password)), 0) // it may have been half written
	n, _ := log.ReadAt(text, from)
	if s.blanked = from + int64(n); bytes.Contains(text[:n], []byte(s.Password)) {
		_, _ = log.WriteAt([]byte(s.withoutPassword(string(text[:n]))), from)
	}
}

func (s *server) withoutPassword(text string) string {
	return strings.ReplaceAll(text, s.Password, strings.Repeat("*", len(s.Password)))
}

// pruneLogs keeps a crash loop, or just a long life, from filling the disk.
// Whatever it fails to remove, it tries again at the next exit.
func (p *Provider) pruneLogs() {
	running := map[string]bool{}
	servers, err := os.ReadDir(p.serversDir())
	if err != nil {
		return
	}
	for _, s := range servers {
		running[s.Name()] = true
	}

	var exited []os.FileInfo
	logs, _ := os.ReadDir(p.logsDir())
	for _, log := range logs {
		id := strings.TrimSuffix(log.Name(), ".log")
		if running[id] || !serverID.MatchString(id) {
			continue
		}
		if info, err := log.Info(); err == nil {
			exited = append(exited, info)
		}
	}
	slices.SortStableFunc(exited, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, log := range exited[:max(len(exited)-logsKept, 0)] {
		_ = os.Remove(filepath.Join(p.logsDir(), log.Name()))
	}
}
