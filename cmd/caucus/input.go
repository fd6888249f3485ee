package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/urfave/cli/v2"
)

// errNotUTF8 refuses text that encoding/json would mend, and so quietly make into another player's id.
var errNotUTF8 = errors.New("the text is not UTF-8")

func checkText(args []string) error {
	for _, arg := range args {
		if !utf8.ValidString(arg) {
			return cli.Exit(fmt.Sprintf("%q: %v", arg, errNotUTF8), exitUsage)
		}
	}
	return nil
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
