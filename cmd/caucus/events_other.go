//go:build !linux

package main

import (
	"context"
	"os"
)

// watchPipe returns nil, since only Linux tells a pipe's writer what has been read.
func watchPipe(*os.File) (awaitRead func(context.Context) error) { return nil }
