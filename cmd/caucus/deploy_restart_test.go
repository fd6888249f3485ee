//go:build linux

package main

import (
	"errors"
	"flag"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/urfave/cli/v2"
)

// restartedBy returns how many of the units would start a program again, and how many there are.
func restartedBy(t *testing.T, p *program) (restart, units int) {
	for name, text := range filesOf(t, unitFolder) {
		if !strings.HasSuffix(name, ".service") {
			continue
		}
		units++
		final := regexp.MustCompile(`(?m)^RestartPreventExitStatus=([\d ]+)$`).FindStringSubmatch(text)[1]
		if strings.Contains(text, "\nRestart=always\n") && !slices.Contains(strings.Fields(final), strconv.Itoa(p.exitCode())) {
			restart++
		}
	}
	return restart, units
}

func TestTheUnitsRestartACrashAndNotWrongUsage(t *testing.T) {
	t.Parallel()
	for _, fault := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGABRT} { // the runtime ends on these as it does on a panic
		crashed := start(t, t.TempDir(), "beacon", "--listen", "127.0.0.1:0")
		crashed.await("Answering")
		crashed.signal(fault)
		if restart, units := restartedBy(t, crashed); restart < units || !strings.Contains(crashed.stderr.String(), "goroutine ") {
			t.Errorf("after a crash that ended with %v, %d of %d units restart", crashed.ProcessState, restart, units)
		}
	}
	for _, line := range []string{"beacon --rate 0", "beacon --listen 127.0.0.1:seven", "CAUCUS_WATCH=maybe serve"} {
		if restart, units := restartedBy(t, finish(t, t.TempDir(), strings.Fields(line)...)); restart > 0 || units == 0 {
			t.Errorf("%d of %d units run %q for ever", restart, units, line)
		}
	}
}

func TestANameThatIsNotFoundYetIsNotWrongUsage(t *testing.T) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.String("listen", "oregon.example.com:7770", "")
	err := addressError(cli.NewContext(nil, flags, nil), "listen", &net.DNSError{Name: "oregon.example.com", IsTemporary: true})
	if _, hasCode := errors.AsType[cli.ExitCoder](err); hasCode {
		t.Errorf("%v would end the service for good", err)
	}
}
