//go:build unix

package release

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/process"
	"github.com/caucus/caucus/registry/api"
)

// revive puts a process of this test's in the place of the server that once had the folder.
func revive(t *testing.T, folder string) *exec.Cmd {
	lock, err := os.Open(filepath.Join(folder, "lock"))
	check(t, err)
	defer lock.Close()
	check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	server := exec.CommandContext(t.Context(), "sleep", "60")
	server.ExtraFiles, server.SysProcAttr = []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	check(t, server.Start())

	record := filepath.Join(folder, "server.json")
	check(t, os.WriteFile(record, regexp.MustCompile(`"pid":\d+`).ReplaceAll(read(t, record), fmt.Appendf(nil, `"pid":%d`, server.Process.Pid)), 0o600))
	return server
}

func TestAProviderTakesOverTheFleetsFolder(t *testing.T) { eachRelease(t, takesOverTheFleet) }

func takesOverTheFleet(t *testing.T, r release) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(r.path("fleet"))))
	folders, err := filepath.Glob(filepath.Join(dir, "servers", "*"))
	check(t, err)
	playing := revive(t, folders[0])
	revive(t, folders[1])

	p, err := process.Open(process.Config{
		Versions: []string{"1.4"}, Command: []string{"false"}, Host: "elsewhere", Ports: process.Ports{First: 27310, Last: 27311}, Dir: dir, BootTimeout: time.Minute,
		Log: slog.New(slog.DiscardHandler),
	})
	check(t, err)
	equal(t, "servers", p.Servers(), []api.Servers{{Version: "1.4", Ready: 1, Busy: 1}})
	for match, want := range map[string]manager.Server{
		r.hosted.ID: {ID: filepath.Base(folders[0]), Address: "127.0.0.1:27310", Secret: r.hosted.Secret},
		"another":   {ID: filepath.Base(folders[1]), Address: "127.0.0.1:27311", Secret: "new"},
	} {
		server, err := p.Allocate(t.Context(), join.Roster{Match: api.Match{ID: match, Version: "1.4"}, Secret: "new"})
		check(t, err)
		equal(t, "the server of "+match, server, want)
	}
	check(t, p.Release(t.Context(), r.hosted.ID))
	equal(t, "the released server", fmt.Sprint(playing.Wait()), "signal: terminated")
}
