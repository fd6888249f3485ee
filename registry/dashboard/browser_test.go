package dashboard_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/registrytest"
)

// render returns the document that a real browser makes of the page, served
// under a path, after three polls. Whatever the browser logs to its console fails
// the test: an error in a script does, and so does a breach of the page's policy.
func render(t *testing.T, page http.Handler, fragment string) string {
	t.Helper()
	chromium := registrytest.Tool(t, "chromium", "chromium-browser", "google-chrome")
	server := httptest.NewServer(http.StripPrefix("/caucus", page))
	defer server.Close()

	args := []string{
		"--headless", "--dump-dom", "--virtual-time-budget=5000", "--window-size=1400,1000", "--enable-logging=stderr",
		"--force-prefers-reduced-motion", "--user-data-dir=" + t.TempDir(), "--no-first-run", "--disable-gpu", "--disable-quic",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var log strings.Builder
	browser := exec.CommandContext(ctx, chromium, append(args, server.URL+"/caucus/"+fragment)...)
	browser.Stderr = &log
	document, err := browser.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	if console := regexp.MustCompile(`.*:CONSOLE.*`).FindAllString(log.String(), -1); console != nil {
		t.Errorf("the console has:\n%s", strings.Join(console, "\n"))
	}
	return string(document)
}

func expectIn(t *testing.T, document string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(document) {
			t.Errorf("the page has no %s", pattern)
		}
	}
	if strings.Contains(document, "NaN") || strings.Contains(document, "undefined") {
		t.Error("the page has a value that is missing")
	}
	if t.Failed() {
		t.Log(document)
	}
}

func TestThePageInABrowser(t *testing.T) {
	document := render(t, after(t, new(night), 10*time.Minute+time.Second), "#1h")
	text := regexp.QuoteMeta(html.EscapeString(markup))
	expectIn(t, document,
		`Serving, with problems`, `no word from the fleet manager in constructor`,
		`Matched a second</dt><dd>5\.0<`, `Mean wait</dt><dd>3\.0 s<`, `Mean ping</dt><dd>40 ms<`,
		`<svg id="map"[^>]* class="far"`, `<g id="flows"><path d="M[^"]+"><title>tokyo → oregon</title></path></g>`,
		`<circle class="standing" cx="48[."]`, `<circle class="critical"`, `1 in rows`, `tokyo: idle`,
		`aria-current="true">1h<`, `<svg id="wait".*<polyline points="(\S+ ){20}\S+">`, `<rect class="ready"[^>]* width="140"`,
		`drained: version `+text, `<td class="">`+text, `<td class="apart">`+text, `">`+text+`</span>`)
	if images := regexp.MustCompile(`[^"]<img`).FindAllString(document, -1); len(images) != 1 {
		t.Errorf("the page has %d images, and should have only its logo", len(images))
	}
}

func TestThePageWithNoCoordinatesLosesItsNode(t *testing.T) {
	board := after(t, &night{unmapped: true}, time.Second)
	var polls atomic.Int64
	document := render(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/state.json" && polls.Add(1) > 1 {
			http.Error(w, "", http.StatusBadGateway)
		} else {
			board.ServeHTTP(w, r)
		}
	}), "")
	expectIn(t, document, `<body class="stale"`, `does not answer \(status 502\)`, `3 in rows`, `tokyo → oregon`, `Mean wait</dt><dd>–<`)
}
