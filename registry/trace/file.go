package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/gofrs/flock"
)

// lookBack is room for a torn line and the whole one before it.
const lookBack = 2 << 20

// A file holds whole lines, and no more bytes than its limit.
type file struct {
	path   string
	limit  int64
	lock   *flock.Flock // on a file of its own, which is never renamed
	open   *os.File     // nil after a failure, until the next write
	size   int64
	lastAt float64 // of the last line that it was opened with
}

func openFile(path string, limit int64) (*file, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f := &file{path: path, limit: limit, lock: flock.New(path + ".lock")}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, errors.New("another process is recording to it; give each a file of its own")
	}
	if err := f.resume(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// resume opens the file at the end of its last whole line. A crash or a full
// disk may have torn the one after.
func (f *file) resume() (err error) {
	// Player ids are personal data.
	if f.open, err = os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if f.size, err = f.open.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	tail := make([]byte, min(f.size, lookBack))
	if _, err := f.open.ReadAt(tail, f.size-int64(len(tail))); err != nil {
		return err
	}
	end := bytes.LastIndexByte(tail, '\n') + 1
	whole, torn := bytes.TrimSpace(tail[:end]), tail[end:]

	const opening = `{"at":`
	var last struct{ At *float64 }
	if len(whole) > 0 && (json.Unmarshal(whole[bytes.LastIndexByte(whole, '\n')+1:], &last) != nil || last.At == nil) ||
		!strings.HasPrefix(opening, string(torn[:min(len(torn), len(opening))])) {
		return errors.New("it holds something other than a trace, and was left untouched")
	}
	if last.At != nil {
		f.lastAt = *last.At
	}
	if json.Valid(torn) { // it lacks only its newline
		if _, err := f.open.WriteString("\n"); err != nil {
			return err
		}
		f.release()
		return f.resume()
	}
	f.size -= int64(len(torn))
	return f.open.Truncate(f.size)
}

// append writes all of the lines or none.
func (f *file) append(lines []byte) error {
	err := f.makeRoom(len(lines))
	if err == nil {
		if _, err = f.open.WriteAt(lines, f.size); err == nil {
			f.size += int64(len(lines))
			return nil
		}
		_ = f.open.Truncate(f.size) // or else resume will
	}
	f.release()
	return err
}

func (f *file) makeRoom(size int) error {
	if f.open == nil {
		if err := f.resume(); err != nil {
			return err
		}
	}
	if f.size == 0 || f.size+int64(size) <= f.limit {
		return nil
	}
	f.release()
	if err := os.Rename(f.path, f.path+".1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.resume()
}

func (f *file) release() {
	if f.open != nil {
		_ = f.open.Close() // each write has been checked
	}
	f.open = nil
}

func (f *file) close() {
	f.release()
	_ = f.lock.Unlock() // the lock ends with the process anyway
}
