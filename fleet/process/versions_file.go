package process

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/text"
)

// ReadVersions reads a file with one version on each line. It passes over blank
// lines, repeats, and what follows a #.
func ReadVersions(path string) (versions []string, err error) {
	const limit = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(text.Reader(file), limit+1))
	if err != nil {
		return nil, err
	} else if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		switch version := strings.TrimSpace(line); {
		case strings.ContainsRune(version, utf8.RuneError) || strings.ContainsFunc(version, unicode.IsControl):
			return nil, fmt.Errorf("%s:%d: %.40q is not a version in UTF-8", path, i+1, version)
		case version != "" && !slices.Contains(versions, version):
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return nil, fmt.Errorf("%s lists no version", path)
	}
	return versions, nil
}

// FollowVersions has the provider run what the file lists, until ctx ends. A list
// counts once it has been read twice, since the file may be caught half written.
func (p *Provider) FollowVersions(ctx context.Context, path string, running []string, log *slog.Logger) {
	last, complaint := running, ""
	for retry.Sleep(ctx, 500*time.Millisecond) {
		listed, err := ReadVersions(path)
		if err == nil && slices.Equal(listed, last) && !slices.Equal(listed, running) {
			if err = p.SetVersions(listed); err == nil {
				running = listed
				log.Info("the versions have changed", "versions", strings.Join(running, " "))
			}
		}
		last = listed
		if err == nil {
			complaint = ""
		} else if err.Error() != complaint {
			complaint = err.Error()
			log.Error("the versions stay as they are", "file", path, "error", err)
		}
	}
}
