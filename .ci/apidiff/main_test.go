package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

// module has a package a with these aliases for the types of an internal one, or else with the types themselves.
func module(t *testing.T, aliases, definitions string) string {
	files := fstest.MapFS{
		"go.mod": {Data: []byte("module example\ngo 1.26")},
		"a/a.go": {Data: []byte("package a\n" + definitions)},
		"b/b.go": {Data: []byte("package b\nimport \"example/a\"\nfunc Use(a.T) {}")},
	}
	if aliases != "" {
		files["a/a.go"].Data = []byte("package a\nimport \"example/internal/m\"\n" + aliases)
		files["internal/m/m.go"] = &fstest.MapFile{Data: []byte("package m\n" + definitions)}
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, files); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestBreaksAreFoundBehindAnAlias(t *testing.T) {
	const released, moved = "type T struct{ A, B int }; func (T) M() {}; const C = 1", "type T = m.T; const C = m.C"
	old := module(t, "", released)
	for _, c := range []struct{ aliases, definitions, want string }{
		{"", released, ""},
		{moved, released, ""},
		{moved, strings.Replace(released, "A, B", "A, B, New", 1), ""},
		{"", strings.Replace(released, "const C = 1", "", 1), "a.C: removed"},
		{moved, strings.Replace(released, "A, B", "A", 1), "a.T.B: removed"},
		{moved, strings.Replace(released, "A, B int", "A int; B string", 1), "a.T.B: changed from int to string"},
		{moved, strings.Replace(released, "B int", "B int; list []int", 1), "old is comparable, new is not"},
		{moved, strings.Replace(released, "M()", "M(int)", 1), "M: changed from func() to func(int)"},
	} {
		found, err := breaks(old, module(t, c.aliases, c.definitions))
		if got := strings.Join(found, "\n"); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s\ngot %q, %v; want %q", c.definitions, got, err, c.want)
		}
	}
}
