package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// logsKept is how many servers that have exited still have their logs.
const logsKept = 100

func (p *Provider) logsDir() string          { return filepath.Join(p.config.Dir, "logs") }
func (p *Provider) logFile(s *server) string { return filepath.Join(p.logsDir(), s.id()+".log") }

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
