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

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/vitals"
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

// A state is all that the page shows. Only the page may rely on its form.
type state struct {
	vitals.Report
	At     int64                 `json:"at"` // Unix seconds
	Trends []vitals.Trend        `json:"trends"`
	Places map[string][2]float64 `json:"places"` // latitude and longitude
	Health map[string]api.Health `json:"health"` // as it is shown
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
	for every := time.Tick(readEvery); ; {
		status := d.source.Status(ctx)
		now := time.Now()
		s := state{Report: monitor.Read(status, now), At: now.Unix(), Places: map[string][2]float64{}, Health: map[string]api.Health{}}
		s.Trends = monitor.Trends()
		for _, site := range status.Datacenters {
			s.Health[site.Name] = vitals.Health(site)
		}
		for _, place := range d.source.Datacenters().Datacenters {
			if place.Latitude != nil && place.Longitude != nil {
				s.Places[place.Name] = [2]float64{*place.Latitude, *place.Longitude}
			}
		}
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
		data, _ := json.Marshal(s) // every value in it has a JSON form
		return data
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
