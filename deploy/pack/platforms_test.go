package main

import (
	"runtime"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types from source takes a fraction of the time that compiling does.
func TestCaucusTypeChecksOnTheOtherSystems(t *testing.T) {
	checked := map[string]bool{runtime.GOOS: true}
	for _, p := range platforms {
		if checked[p.os] {
			continue
		}
		checked[p.os] = true
		loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Dir: "../..", Env: p.env()}, "./cmd/caucus")
		if err != nil || len(loaded) != 1 || packages.PrintErrors(loaded) > 0 {
			t.Errorf("caucus does not build for %s: %v", p.os, err)
		}
	}
}
