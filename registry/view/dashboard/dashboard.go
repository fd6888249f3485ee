// Package dashboard serves a read-only web page of a registry's load.
//
// The page is the files in page/, embedded as they are. It makes no request to
// any other host. It has no authentication of its own.
package dashboard

import (
	"bytes"
	"compress/gzip"
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caucus/caucus/internal/escape"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/view/vitals"
)

const (
	readEvery = 2 * time.Second

	// Trusted types make it an error for a script to turn any string into markup.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

//go:embed page
var embedded embed.FS

// A Source is the registry that a dashboard shows.
type Source interface {
	Status(context.Context) api.Status
	Datacenters() api.Datacenters
}

// A Dashboard reads its source at a steady pace, whether it has no viewers or
// thousands, and gives all of them the same bytes.
type Dashboard struct {
	source Source
	routes *http.ServeMux
	latest atomic.Pointer[snapshot]
}

// A snapshot is one reading, which is encoded only if somebody looks.
type snapshot struct{ plain, gzipped func() []byte }

// A state is all that the page shows. Only the page may rely on its form, which
// state.d.ts repeats for the page's type checker.
type state struct {
	vitals.Report
	Started int64                 `json:"started"` // Unix seconds, as is At
	At      int64                 `json:"at"`
	Trends  []vitals.Trend        `json:"trends"`
	Places  map[string][2]float64 `json:"places"` // latitude and longitude

	// The words that an operator is shown.
	Health      map[string]api.Health `json:"health"`
	Verdicts    map[string]string     `json:"verdicts"`
	QueueStates map[string]string     `json:"queue_states"`
	Hosts       []api.HostStatus      `json:"hosts,omitempty"`
	Offers      []offer               `json:"offers,omitempty"`
}

type offer struct {
	api.Offer
	Where string `json:"where"`
}

func newState(r vitals.Report, datacenters []api.Datacenter) state {
	s := state{Report: r, Places: map[string][2]float64{}, Health: map[string]api.Health{}, Verdicts: map[string]string{}, QueueStates: map[string]string{}}
	for _, d := range r.Status.Datacenters {
		s.Health[d.Name], s.Verdicts[d.Name] = vitals.Health(d), vitals.Verdict(d)
	}
	for _, q := range r.Status.Queues {
		s.QueueStates[q.Name] = vitals.QueueState(r.Status, q)
	}
	s.Hosts = vitals.Hosts(r.Status)
	for _, o := range vitals.Offers(r.Status) {
		s.Offers = append(s.Offers, offer{o, vitals.Where(o)})
	}
	for _, d := range datacenters {
		if d.Latitude != nil && d.Longitude != nil {
			s.Places[d.Name] = [2]float64{*d.Latitude, *d.Longitude}
		}
	}
	return s
}

// New returns a dashboard, which has nothing to show until it runs.
func New(source Source) *Dashboard {
	page, _ := fs.Sub(embedded, "page") // it fails only on a malformed name
	d := &Dashboard{source: source, routes: http.NewServeMux()}
	d.routes.Handle("GET /", http.FileServerFS(page))
	d.routes.HandleFunc("GET /state.json", d.serveState)
	return d
}

// Run takes readings until ctx ends.
func (d *Dashboard) Run(ctx context.Context) {
	var monitor vitals.Monitor
	started := time.Now()
	for every := time.Tick(readEvery); ; {
		status := d.source.Status(ctx)
		now := time.Now()
		s := newState(monitor.Read(status, now), d.source.Datacenters().Datacenters)
		s.Started, s.At, s.Trends = started.Unix(), now.Unix(), monitor.Trends()
		d.latest.Store(newSnapshot(s))
		select {
		case <-ctx.Done():
			return
		case <-every:
		}
	}
}

func newSnapshot(s state) *snapshot {
	plain := sync.OnceValue(func() []byte {
		var data bytes.Buffer
		_ = json.NewEncoder(escape.Writer(&data)).Encode(s) // every value in it has a JSON form
		return data.Bytes()
	})
	return &snapshot{plain, sync.OnceValue(func() []byte {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(plain()) // to memory
		w.Close()
		return packed.Bytes()
	})}
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	d.routes.ServeHTTP(w, r)
}

func (d *Dashboard) serveState(w http.ResponseWriter, r *http.Request) {
	latest := d.latest.Load()
	if latest == nil {
		http.Error(w, "starting", http.StatusServiceUnavailable)
		return
	}
	body := latest.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		body = latest.gzipped
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body()) // the viewer has left
}
