package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/internal/escape"
	"github.com/caucus/caucus/internal/text"
)

// checkText refuses text that encoding/json would mend, and so quietly make into another player's id.
func checkText(args []string) error {
	for _, arg := range args {
		if !utf8.ValidString(arg) {
			return cli.Exit(fmt.Sprintf("%q: the text is not UTF-8", arg), exitUsage)
		}
	}
	return nil
}

// warn says what is doubtful in a file.
func warn(c *cli.Context, path string, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintf(c.App.ErrWriter, "warning: %s: %s\n", path, escape.Line(warning))
	}
}

// warnIgnored names the fields of a file that had no effect, if there are any.
func warnIgnored(c *cli.Context, path, fields string) {
	if fields != "" {
		warn(c, path, "these fields are unknown or are pings of 0, and were ignored: "+fields)
	}
}

// readInput returns the whole text of what [openInput] opens, and refuses more than limit bytes.
func readInput(c *cli.Context, path string, limit int) ([]byte, error) {
	file, err := openInput(c, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := text.ReadAll(file, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// openInput takes - for standard input.
func openInput(c *cli.Context, path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(path)
	}
	// A read of a terminal cannot be interrupted, but one of a pipe can.
	r, w := io.Pipe()
	context.AfterFunc(c.Context, func() { w.CloseWithError(errInterrupted) })
	go func() {
		_, err := io.Copy(w, c.App.Reader)
		w.CloseWithError(err)
	}()
	return r, nil
}
