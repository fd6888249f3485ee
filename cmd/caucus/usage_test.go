//go:build unix

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestHelpCanBeAskedForAnywhere(t *testing.T) {
	t.Parallel()
	for line, says := range map[string]string{
		"help":               "COMMANDS:",
		"explain ada --help": "caucus explain -",
		"help fleet process": "caucus fleet process -",
		"ratings help":       "caucus ratings -",
		"-h register":        "--avoid ID ... ",
	} {
		finish(t, t.TempDir(), strings.Fields(line)...).expect(0, says)
	}
}

func TestWrongUsageIsToldWithNoServerRunning(t *testing.T) {
	t.Parallel()
	nowhere := "CAUCUS_NATS=" + freeAddress()
	for line, says := range map[string]string{
		"help sevre":                          `no command "sevre"`,
		"--json status":                       "flags go after the command",
		"top --interval 5":                    "--interval takes a time with its unit",
		"serve --nats a:1 --routes b:1":       "--routes is for the embedded server",
		"drain oregon":                        "say what to drain",
		"ratings show":                        "give at least one player",
		"ratings report ada bo":               "give --match",
		"ratings import":                      "give one file",
		"register --player ada --timeout -1s": "not negative",
		"cancel --player zo\xeb":              "not UTF-8",
	} {
		finish(t, t.TempDir(), strings.Fields(nowhere+" "+line)...).expect(exitUsage, says)
	}
}

func TestAPasswordInAMistypedURLIsNotPrinted(t *testing.T) {
	t.Parallel()
	address := freeAddress()
	for _, servers := range []string{"me:hush@" + address, "nats://" + address + ",nats://me:hush@" + address + "x"} {
		p := finish(t, t.TempDir(), "status", "--nats", servers)
		if p.expect(exitFailure, address); strings.Contains(p.stderr.String(), "hush") {
			t.Errorf("the password was printed: %s", &p.stderr)
		}
	}
}

func TestCtrlCEndsARequest(t *testing.T) {
	t.Parallel()
	url := registrytest.NATS(t)
	conn := registrytest.Connect(t, url)
	mute, err := conn.SubscribeSync(api.StatusSubject)
	if err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}
	status := start(t, t.TempDir(), "status", "--nats", url)
	if _, err := mute.NextMsg(time.Minute); err != nil {
		t.Fatal(err)
	}
	status.signal(os.Interrupt)
	status.expect(exitInterrupted, "caucus: interrupted")
}

func TestCtrlCEndsAReadOfStandardInput(t *testing.T) {
	terminal, keyboard := io.Pipe()
	defer keyboard.Close()
	c := cli.NewContext(&cli.App{Reader: terminal}, nil, nil)
	ctx, interrupt := context.WithCancel(t.Context())
	c.Context = ctx
	input, _ := openInput(c, "-")
	interrupt()
	if _, err := io.ReadAll(input); !errors.Is(err, errInterrupted) {
		t.Errorf("the read ended with %v", err)
	}
}
