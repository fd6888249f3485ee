package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

const (
	onFiles = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
	// addsFiles cannot rename or link from one folder to another, and so cannot bring a hidden file into view.
	addsFiles = ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSWriteFile | ll.AccessFSTruncate
)

// restrict enters a Landlock domain. From any of those, no process outside can be looked into.
func (p plan) restrict() error {
	var config landlock.Config
	if p.Means.Landlock >= scopesSignals {
		config.Scoped = ll.ScopeSignal
	}
	all := []landlock.Config{landlock.V1, landlock.V2, landlock.V3}[min(p.Means.Landlock, 3)-1].HandledAccessFS
	switch {
	case !p.Means.Mounts:
		config.HandledAccessFS = all
		rules := append(allBeside(p.Hidden, "/", all),
			landlock.PathAccess(ll.AccessFSReadDir, "/"),
			landlock.PathAccess(all&addsFiles, crowded(p.Hidden)...),
			landlock.PathAccess(all, p.Cell.Dir),
			landlock.PathAccess(all&onFiles, p.Cell.Log).IgnoreIfMissing(),
		)
		if slices.Contains(crowded(p.Hidden), os.TempDir()) {
			_ = os.Setenv("TMPDIR", p.Cell.Dir) // where it can read what it writes
		}
		return config.Restrict(rules...)
	case config.Scoped != 0:
		return config.Restrict()
	}
	config.HandledAccessFS = all // a domain must handle something
	return config.Restrict(landlock.PathAccess(all, "/"))
}

// allBeside allows everything under a folder but the hidden paths. Landlock can only allow, and
// what it allows in a folder holds all the way down. So each entry on the way has a rule of its own.
func allBeside(hidden []string, dir string, all landlock.AccessFSSet) (rules []landlock.Rule) {
	entries, _ := os.ReadDir(dir) // what cannot be listed stays out of reach
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case hides(hidden, path) || entry.Type()&fs.ModeSymlink != 0: // a link is judged by where it leads
		case isAbove(path, hidden):
			rules = append(rules, allBeside(hidden, path, all)...)
		case entry.IsDir():
			rules = append(rules, landlock.PathAccess(all, path).IgnoreIfMissing())
		case !isAnotherName(path, hidden):
			rules = append(rules, landlock.PathAccess(all&onFiles, path).IgnoreIfMissing())
		}
	}
	return rules
}

// isAnotherName reports whether a path is a hard link to a hidden file. A rule is for a file, under all its names.
func isAnotherName(path string, hidden []string) bool {
	info, err := os.Lstat(path)
	return err != nil || slices.ContainsFunc(hidden, func(h string) bool {
		secret, err := os.Stat(h)
		return err == nil && os.SameFile(info, secret)
	})
}
