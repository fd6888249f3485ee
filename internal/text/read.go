package text

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader returns UTF-8 whose lines end in \n, given UTF-8 or text with a byte
// order mark, and with any system's line ends.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), lineEnds{}))
}

// ReadAll reads from a [Reader], and refuses more than limit bytes of text.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(Reader(r), int64(limit)+1))
	if err == nil && len(data) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

// ReadFile is [ReadAll] for a file. Its errors name the file.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := ReadAll(file, limit)
	if _, named := err.(*os.PathError); err != nil && !named { //nolint:errorlint // a file's errors are not wrapped
		err = fmt.Errorf("%s: %w", path, err)
	}
	return data, err
}

func tooLarge(limit int) error {
	size, unit := limit>>10, "KiB"
	if limit >= 1<<20 {
		size, unit = limit>>20, "MiB"
	}
	return fmt.Errorf("it is larger than the limit of %d %s", size, unit)
}

// Entries yields each entry of a list that has one to a line, with its line's
// number. It passes over blank lines, and what follows a #.
func Entries(list []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(string(list)) {
			number++
			line, _, _ = strings.Cut(line, "#")
			if line = Trim(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// lineEnds turns \r\n and \r into \n.
type lineEnds struct{ transform.NopResetter }

func (lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		line, rest, ended := bytes.Cut(src[read:], []byte("\r"))
		n := copy(dst[written:], line)
		written, read = written+n, read+n
		switch {
		case n < len(line) || ended && written == len(dst):
			return written, read, transform.ErrShortDst
		case !ended:
		case len(rest) == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case bytes.HasPrefix(rest, []byte("\n")):
			read++
		default:
			dst[written] = '\n'
			written, read = written+1, read+1
		}
	}
	return written, read, nil
}
