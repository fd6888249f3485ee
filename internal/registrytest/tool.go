package registrytest

import (
	"os"
	"os/exec"
	"testing"
)

// Tool returns the path of the first of these programs that is installed. With
// none it skips the test, or fails it if CI is "true".
func Tool(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s on the PATH, and CI may not skip it", names[0])
	}
	t.Skipf("this test needs %s on the PATH", names[0])
	return ""
}
