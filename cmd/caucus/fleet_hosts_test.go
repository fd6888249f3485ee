//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
)

func TestARackOfProcessManagers(t *testing.T) {
	t.Parallel()
	dir := workspace(t, managedDatacenter("oregon", "")+duelsOnly+"[[queue]]\nname = 'siege'\nteam_size = 1\nserver_kind = 'large'\n")
	nats := " --nats " + start(t, dir, "serve", "--listen", "127.0.0.1:0", "--http=").url()
	manage := func(flags string) *program {
		return start(t, dir, append(strings.Fields("fleet process --datacenter oregon "+flags+nats+" --"), must(os.Executable()), beGame, "{port}")...)
	}
	play := func(flags, wantPort string) {
		t.Helper()
		register := "register --ping oregon=20 " + flags + nats + " --player "
		succeed(t, dir, register+"ada --no-wait")
		if told := succeed(t, dir, register+"bo"); !strings.Contains(told, "127.0.0.1:"+wantPort) {
			t.Fatalf("with %s, bo was told %s", flags, told)
		}
	}
	write(t, dir, "versions", "\ufeff1 # live\r\n\r\n")
	manage("--name a --dir a --ports 28500-28509").await("scaling")
	manage("--name b --dir b --ports 28510-28519 --version-file versions").await("scaling")
	manage("--name c --dir c --ports 28520-28529 --kind large").await("scaling")

	play("--queue siege", "2852")
	succeed(t, dir, "drain"+nats+" host oregon/a")
	play("--queue duel", "2851")
	write(t, dir, "versions", "1\n2\n")
	play("--queue duel --version 2", "2851")

	manage("--name B --dir twin --ports 28530-28539").await("two managers")
	finish(t, dir, strings.Fields("status"+nats)...).await(`(?s)two managers.*oregon/a +\S* *drained`)
}
