package process

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/caucus/caucus/internal/powercut"
	"github.com/caucus/caucus/registry/api"
)

func TestAHostsPowerCutStillEndsItsMatch(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	if dir := os.Getenv("HOST_ON_DISK"); dir != "" {
		config.Dir = dir
		_, stop := hosting(t, config)
		stop()
		for _, s := range running(t, config) {
			signalGroup(s.PID, syscall.SIGKILL)
		}
		eventually(t, "its servers have gone", func() bool { return len(running(t, config)) == 0 })
		return
	}

	disk := powercut.Watch(t, config.Dir)
	line := disk.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host := exec.Command(line[0], line[1:]...)
	host.Env = append(os.Environ(), "HOST_ON_DISK="+config.Dir)
	if output, err := host.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	disk.Cut(rand.New(rand.NewPCG(1, 1)))

	p, _ := run(t, config)
	wantEnding(t, p, api.Finished)
}
