//go:build linux

package powercut

import (
	"encoding/hex"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A call is one system call. strace writes every string and path in hex, so none holds a comma or a space:
//
//	41 pwrite64(7<\x2f\x61>, "\x68\x69", 2, 0) = 2
//
// If another thread's call comes between, the line breaks off, and a later one has the result.
type call struct {
	name     string
	args     []string
	result   string // empty if it was cut short
	endFlush func()
}

// A step is the beginning of a call, or its end.
type step struct {
	*call
	ends bool
}

// outcome is a number or a named error. A call that ends in anything else was cut short, and may have taken effect.
var outcome = regexp.MustCompile(`^(\d|-1 E)`)

// A descriptor is an open file or folder.
type descriptor struct {
	*inode
	offset      int
	synchronous bool
}

func parse(trace string) (steps []step) {
	begun := map[string]*call{} // by thread
	for line := range strings.Lines(trace) {
		thread, text, _ := strings.Cut(line, " ")
		text, result, _ := strings.Cut(strings.TrimSpace(text), " = ")
		if name, args, begins := strings.Cut(text, "("); begins && !strings.Contains(name, " ") {
			args = strings.TrimRight(strings.TrimSuffix(args, "<unfinished ...>"), ") ")
			begun[thread] = &call{name: name, args: strings.Split(args, ", ")}
			steps = append(steps, step{call: begun[thread]})
		}
		if c := begun[thread]; c != nil && outcome.MatchString(result) {
			delete(begun, thread)
			c.result = result
			steps = append(steps, step{call: c, ends: true})
		}
	}
	return steps
}

// lastAlive returns the last step at which the process was surely alive: it began a call that went on to end.
func lastAlive(steps []step) int {
	for i, s := range slices.Backward(steps) {
		if !s.ends && s.result != "" {
			return i
		}
	}
	return 0
}

// play puts a trace into the model, and returns the paths of the calls whose effect is not known.
//
// If a thread is killed just as its call returns, strace gives that call another's result. So those that
// end last count as cut short, except for a flush, of which it matters only that it returned.
func (d *Disk) play(steps []step) (unfinished []string) {
	open, alive := map[int]*descriptor{}, lastAlive(steps)
	for i, s := range steps {
		switch {
		case s.result == "", s.ends && i > alive && s.endFlush == nil:
			unfinished = append(unfinished, s.paths()...)
		case s.ends && s.result[0] != '-':
			d.finish(open, s.call, number(s.result))
		case !s.ends && strings.HasSuffix(s.name, "sync"):
			if file := d.opened(open, s.args[0]); file != nil {
				s.endFlush = file.beginFlush()
			}
		}
	}
	return unfinished
}

func (d *Disk) finish(open map[int]*descriptor, c *call, result int) {
	file, paths := d.opened(open, c.args[0]), c.paths()
	switch {
	case c.name == "openat":
		if opened := d.open(paths[0], c.args[2]); opened != nil { // a child's library may have the number of its parent's file
			open[result] = opened
		}
	case c.name == "mkdirat" && d.find(paths[0]) == nil: // or else it is in a sandbox's own mounts
		newFolder().moveTo(d.placeOf(paths[0]))
	case c.name == "unlinkat" && d.find(paths[0]) != nil:
		d.find(paths[0]).moveTo(place{})
	case strings.HasPrefix(c.name, "renameat") && d.find(paths[0]) != nil:
		d.find(paths[0]).moveTo(d.placeOf(paths[1]))
	case file == nil:
	case c.name == "write":
		file.write(file.offset, unhex(c.args[1])[:result])
		file.offset += result
	case c.name == "pwrite64":
		file.write(number(c.args[3]), unhex(c.args[1])[:result])
	case c.name == "ftruncate":
		file.pending = append(file.pending, change{offset: number(c.args[1])})
	case c.endFlush != nil:
		c.endFlush()
	}
}

// open returns nil for what is not on the disk.
func (d *Disk) open(path, flags string) *descriptor {
	n := d.find(path)
	switch {
	case n == nil && d.placeOf(path).folder == nil:
		return nil
	case n == nil:
		n = new(inode)
		n.moveTo(d.placeOf(path))
	case strings.Contains(flags, "O_TRUNC"):
		n.pending = append(n.pending, change{})
	}
	return &descriptor{inode: n, synchronous: strings.Contains(flags, "O_SYNC")}
}

// opened goes by an argument's path too, since a socket may have the number that a file once had.
func (d *Disk) opened(open map[int]*descriptor, arg string) *descriptor {
	if !strings.HasPrefix(string(unhex(arg)), d.folder) {
		return nil
	}
	return open[number(arg)]
}

func (f *descriptor) write(offset int, data []byte) {
	if len(data) > 0 {
		f.pending = append(f.pending, change{offset, data})
	}
	if f.synchronous {
		f.beginFlush()()
	}
}

// paths returns what the call acts on. Those whose names end in "at" take a folder, and a path from there.
func (c *call) paths() []string {
	at := func(i int) string {
		if path := string(unhex(c.args[i+1])); filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(string(unhex(c.args[i])), string(unhex(c.args[i+1])))
	}
	switch {
	case strings.HasPrefix(c.name, "renameat"):
		return []string{at(0), at(2)}
	case strings.HasSuffix(c.name, "at"):
		return []string{at(0)}
	case strings.Contains(c.args[0], `<\x`):
		return []string{string(unhex(c.args[0]))}
	}
	return nil
}

// unhex returns the string in an argument, or the path that follows its number.
func unhex(arg string) []byte {
	_, digits, _ := strings.Cut(arg, `\x`)
	data, _ := hex.DecodeString(strings.ReplaceAll(digits, `\x`, "")) // it stops at the closing mark
	return data
}

func number(arg string) int {
	digits, _, _ := strings.Cut(arg, "<")
	n, _ := strconv.Atoi(digits) // AT_FDCWD becomes standard input, which is no file on the disk
	return n
}
