package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/caucus/caucus/bench/world"
	"github.com/caucus/caucus/internal/loopback"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/keys"
)

const rigQueues = `
[[queue]]
name = "plain"

[[queue]]
name = "ranked"
role = [{name = "tank", seats = 2}, {name = "damage", seats = 2}, {name = "support", seats = 2}]
skill = {range = 150, max_range = 600, widen_over = "2m", max_team_gap = 50}

[limits]
allocation_age = "2m" # so that a soak reaches its steady state
`

var rigRoles = []string{"tank", "damage", "support"}

// rigWorld has a datacenter in 32 of the built-in world's cities.
func rigWorld() *world.World {
	const datacenters = 32
	empty, _ := world.Builtin(nil) // it fails only on a datacenter without coordinates
	var sites []api.Datacenter
	for i := range datacenters {
		city := &empty.Cities[i*len(empty.Cities)/datacenters]
		sites = append(sites, api.Datacenter{Name: city.Name, Latitude: &city.Latitude, Longitude: &city.Longitude})
	}
	w, _ := world.Builtin(sites)
	return w
}

// A rig is `caucus serve` in processes of its own, on loopback, with a folder that goes with it.
type rig struct {
	dir   string
	keys  keys.Folder // empty unless it is secured
	tls   *tls.Config // trusts its certificate; nil unless it is secured
	urls  []string
	web   string // the first node's
	api   string // likewise
	nodes []*exec.Cmd
}

func startRig(ctx context.Context, caucus string, w *world.World, nodes int, secured bool) (_ *rig, err error) {
	r := new(rig)
	if r.dir, err = os.MkdirTemp("", "caucus-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	var config strings.Builder
	for _, name := range w.Datacenters {
		fmt.Fprintf(&config, "[[datacenter]]\nname = %q\n", name)
	}
	if err := os.WriteFile(filepath.Join(r.dir, "caucus.toml"), []byte(config.String()+rigQueues+gameQueues()), 0o600); err != nil {
		return nil, err
	}
	if secured {
		if err := r.secure(); err != nil {
			return nil, err
		}
	}
	addresses, err := freeAddresses(2*nodes + 2)
	if err != nil {
		return nil, err
	}
	listen, routes := addresses[:nodes], addresses[nodes:2*nodes]
	r.web, r.api = addresses[2*nodes], addresses[2*nodes+1]

	var greetings []io.Reader
	for i := range nodes {
		name := fmt.Sprint("node", i)
		args := []string{"serve", "--log-level", "error", "--name", name, "--data", name, "--listen", listen[i], "--http", ""}
		if nodes > 1 {
			args = append(args, "--cluster", routes[i], "--routes", strings.Join(routes, ","))
		} else {
			args[len(args)-1] = r.web
			args = append(args, "--api", r.api)
		}
		if secured {
			args = append(args, "--keys", r.keys.Node())
		}
		greeting, err := r.launch(ctx, caucus, args)
		if err != nil {
			return nil, err
		}
		greetings, r.urls = append(greetings, greeting), append(r.urls, "nats://"+listen[i])
	}
	giveUp := time.AfterFunc(time.Minute, r.kill)
	defer giveUp.Stop()
	for _, greeting := range greetings {
		if !bufio.NewScanner(greeting).Scan() {
			return nil, errors.Join(ctx.Err(), errors.New("the registry did not start"))
		}
	}
	return r, nil
}

func (r *rig) secure() error {
	r.keys = keys.Folder(filepath.Join(r.dir, "keys"))
	if err := r.keys.Init(nil); err != nil {
		return err
	}
	ca, err := os.ReadFile(r.keys.CA())
	r.tls = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	r.tls.RootCAs.AppendCertsFromPEM(ca)
	return err
}

func (r *rig) launch(ctx context.Context, caucus string, args []string) (stdout io.Reader, err error) {
	node := exec.CommandContext(ctx, caucus, args...)
	node.Dir, node.Stderr = r.dir, os.Stderr
	node.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "CAUCUS_") })
	if stdout, err = node.StdoutPipe(); err == nil {
		err = node.Start()
	}
	if err == nil {
		r.nodes = append(r.nodes, node)
	}
	return stdout, err
}

func freeAddresses(n int) (addresses []string, _ error) {
	for range n {
		address, err := loopback.FreeAddress()
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func (r *rig) kill() {
	for _, node := range r.nodes {
		_ = node.Process.Kill() // it may have gone already
	}
}

func (r *rig) close() {
	r.kill()
	for _, node := range r.nodes {
		_ = node.Wait() // it was killed
	}
	_ = os.RemoveAll(r.dir) // the system clears what is left
}

// metrics scrapes a lone node's /metrics.
func (r *rig) metrics(ctx context.Context) (metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.web+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	if r.keys != "" {
		token, err := r.keys.Credentials(access.Identity{Role: access.Viewer, Name: "bench"}, time.Hour)
		if err != nil {
			return nil, err
		}
		request.URL.Scheme = "https"
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Transport{TLSClientConfig: r.tls, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}

// cpu returns how much a lone node has used, or zero on a system that does not say.
func (r *rig) cpu(ctx context.Context) (time.Duration, error) {
	m, err := r.metrics(ctx)
	for _, used := range m["process_cpu_seconds_total"].GetMetric() {
		return time.Duration(used.GetCounter().GetValue() * float64(time.Second)), err
	}
	return 0, err
}

type metrics map[string]*dto.MetricFamily

func (m metrics) gauge(name string) float64 { return m[name].GetMetric()[0].GetGauge().GetValue() }

// longestTurn returns the bound of the last bucket that a turn of the matching loop fell in.
func (m metrics) longestTurn() time.Duration {
	turns := m["caucus_loop_turn_seconds"].GetMetric()[0].GetHistogram()
	i := slices.IndexFunc(turns.GetBucket(), func(b *dto.Bucket) bool { return b.GetCumulativeCount() == turns.GetSampleCount() })
	return time.Duration(min(turns.GetBucket()[i].GetUpperBound(), 3600) * float64(time.Second))
}

func (r *rig) diskBytes() (bytes int64) {
	_ = filepath.Walk(r.dir, func(_ string, file os.FileInfo, err error) error {
		if err == nil { // files come and go as the streams are trimmed
			bytes += file.Size()
		}
		return nil
	})
	return bytes
}
