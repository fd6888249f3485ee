//go:build linux

package powercut

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func inHex(text string) string {
	return strings.ReplaceAll(fmt.Sprintf(" % x", text), " ", `\x`)
}

func TestAResultThatMayFollowTheKillIsNotBelieved(t *testing.T) {
	d := Watch(t, t.TempDir())
	kept, torn := d.folder+"/kept", d.folder+"/torn"
	trace := strings.NewReplacer("KEPT", inHex(kept), "TORN", inHex(torn), "TEXT", inHex("hi")).Replace(`
1 openat(AT_FDCWD, "KEPT", O_RDWR|O_CREAT, 0600) = 7<KEPT>
1 openat(AT_FDCWD, "TORN", O_RDWR|O_CREAT, 0600) = 8<TORN>
1 pwrite64(7<KEPT>, "TEXT", 2, 0) = 2
2 pwrite64(8<TORN>, "TEXT", 2, 0 <unfinished ...>
1 fsync(7<KEPT>) = 0
2 <... pwrite64 resumed>) = 0
`)
	if unfinished := d.play(parse(trace)); !slices.Equal(unfinished, []string{torn}) {
		t.Errorf("the calls in doubt are on %q", unfinished)
	}
	if flushed := string(d.find(kept).flushed); flushed != "hi" {
		t.Errorf("the last flush kept %q", flushed)
	}
}
