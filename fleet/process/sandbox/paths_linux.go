package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// resolve returns where those of the paths that exist lead now, without any that is under another.
func resolve(paths []string) (outermost []string) {
	var all []string
	for _, path := range paths {
		if target, err := realPath(path); err == nil {
			all = append(all, target)
		}
	}
	slices.Sort(all) // a folder before what it holds
	for _, path := range all {
		if !hides(outermost, path) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func hides(hidden []string, path string) bool {
	return slices.ContainsFunc(hidden, func(h string) bool { return within(path, h) })
}

func isAbove(dir string, hidden []string) bool {
	return slices.ContainsFunc(hidden, func(h string) bool { return h != dir && within(h, dir) })
}

// crowded returns the folders in which any program expects to write, of those that have a hidden path under them.
func crowded(hidden []string) (dirs []string) {
	for _, dir := range []string{".", os.Getenv("HOME"), os.TempDir(), "/tmp"} {
		if dir, err := realPath(dir); err == nil && dir != "/" && isAbove(dir, hidden) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
