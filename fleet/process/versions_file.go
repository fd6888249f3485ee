package process

import (
	"context"
	"fmt"
	"log/slog"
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
	list, err := text.ReadFile(path, 64<<10)
	if err != nil {
		return nil, err
	}
	for line, entry := range text.Entries(list) {
		switch version := text.Normal(entry); {
		case strings.ContainsRune(entry, utf8.RuneError) || strings.ContainsFunc(entry, unicode.IsControl):
			return nil, fmt.Errorf("%s:%d: %.40q is not a version in UTF-8", path, line, entry)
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
