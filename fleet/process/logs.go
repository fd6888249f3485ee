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

	logs, _ := os.ReadDir(p.logsDir())
	logs = slices.DeleteFunc(logs, func(log os.DirEntry) bool {
		id := strings.TrimSuffix(log.Name(), ".log")
		return running[id] || !serverID.MatchString(id)
	})
	for _, log := range logs[:max(len(logs)-logsKept, 0)] {
		_ = os.Remove(filepath.Join(p.logsDir(), log.Name()))
	}
}
