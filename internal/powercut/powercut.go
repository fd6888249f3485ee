//go:build linux

// Package powercut shows a test what a power cut would leave of a process's files.
//
// The real process runs under strace, which needs no root. Once it has ended, its calls are played
// into a model of a disk that keeps only what was flushed, and the folder is replaced by that.
//
// The model must first reproduce the real folder. Then:
//
//   - A write is kept if a flush of its file began after it and finished. Otherwise, at random, all of a file's
//     unflushed writes are dropped, or the first few are kept and the next is garbled.
//   - A new name, a rename or a removal is kept if its folder was flushed, and is otherwise undone. NATS does not
//     flush a folder for each new file, so among its own files, flushing one also keeps the names that lead to it.
//
// So it does not test a disk that lies about flushing, or one that spoils flushed bytes in the sector that it was
// writing.
package powercut

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
)

// A Disk is a folder that one process writes to.
type Disk struct {
	t      testing.TB
	folder string
	root   *inode
	trace  chan string // has it all once strace has ended
}

// Watch takes what is in a folder now as flushed.
func Watch(t testing.TB, folder string) *Disk {
	t.Helper()
	d := &Disk{t: t, root: newFolder(), trace: make(chan string, 1)}
	var err error
	d.folder, err = filepath.EvalSymlinks(folder)
	d.check(err)
	d.eachFile(func(path string, data []byte, isFolder bool) {
		n := &inode{flushed: data}
		if isFolder {
			n = newFolder()
		}
		n.moveTo(d.placeOf(path))
		n.keepAt(n.at)
	})
	return d
}

// Command returns a command line that runs this one on the disk. The process that it starts
// is the program's own, and not strace's, so a signal reaches the program.
func (d *Disk) Command(line ...string) []string {
	const calls = "openat,mkdirat,unlinkat,?renameat,renameat2,write,pwrite64,ftruncate,fsync,fdatasync"
	// A pipe tells when strace has ended. Its last line cannot, as a kill may make it give up first.
	pipe := filepath.Join(d.t.TempDir(), "trace")
	d.check(syscall.Mkfifo(pipe, 0o600))
	go func() {
		trace, _ := os.ReadFile(pipe) // or else it accounts for no file
		d.trace <- string(trace)
	}()
	return append([]string{
		registrytest.Tool(d.t, "strace"), "-D", "-f", "--seccomp-bpf", "-q", "-y", "-xx", "-s", "16777216",
		"-e", "trace=" + calls, "-o", pipe,
	}, line...)
}

// Cut leaves in the folder what the disk would hold, had the power gone as the process ended.
// Of each file's unflushed writes, it drops all, or keeps some and garbles the next.
func (d *Disk) Cut(rng *rand.Rand) {
	d.t.Helper()
	registrytest.Eventually(d.t, "strace has ended", func() bool { return len(d.trace) > 0 })
	unfinished := d.play(parse(<-d.trace))
	// A kind of write that the model did not know would look like a loss, or hide one.
	d.eachFile(func(path string, data []byte, isFolder bool) {
		changing := slices.ContainsFunc(unfinished, func(other string) bool { return strings.HasPrefix(path, other) })
		if n := d.find(path); !changing && (n == nil || !isFolder && !bytes.Equal(n.contents(), data)) {
			d.t.Fatalf("the trace does not account for %s", path)
		}
	})
	d.check(os.RemoveAll(d.folder))
	d.leave(d.folder, d.root, rng)
}

func (d *Disk) leave(path string, n *inode, rng *rand.Rand) {
	if n.names == nil {
		d.check(os.WriteFile(path, n.afterCut(rng), 0o600))
		return
	}
	d.check(os.Mkdir(path, 0o700))
	for name, child := range n.keptNames {
		d.leave(filepath.Join(path, name), child, rng)
	}
}

func (d *Disk) eachFile(visit func(path string, data []byte, isFolder bool)) {
	d.check(filepath.WalkDir(d.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == d.folder {
			return err
		}
		var data []byte
		if !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		visit(path, data, entry.IsDir())
		return err
	}))
}

// find returns what a path names, or nil if that is nothing or is not on the disk.
func (d *Disk) find(path string) *inode {
	if path == d.folder {
		return d.root
	}
	if p := d.placeOf(path); p.folder != nil {
		return p.folder.names[p.name]
	}
	return nil
}

func (d *Disk) placeOf(path string) place {
	if !strings.HasPrefix(path, d.folder+"/") {
		return place{}
	}
	return place{d.find(filepath.Dir(path)), filepath.Base(path)}
}

func (d *Disk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
