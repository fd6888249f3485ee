// Package browsertest drives a real, headless Chromium from a test, by the
// DevTools protocol over a pipe. The browser can reach only loopback.
package browsertest

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
)

// A Tab is one page. An exception in it fails the test, as does a breach of its security policy.
type Tab struct {
	t       *testing.T
	in      *bufio.Reader
	out     *os.File
	session string
	calls   int
}

// params are the arguments of a method of the protocol.
type params map[string]any

// Open shows a page in a window of some width, until the test ends.
func Open(t *testing.T, url string, width int) *Tab {
	t.Helper()
	tab := launch(t)
	var target struct{ TargetID string }
	var attached struct{ SessionID string }
	tab.call("Target.createTarget", params{"url": "about:blank"}, &target)
	tab.call("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &attached)
	tab.session = attached.SessionID
	tab.call("Runtime.enable", nil, nil)
	tab.call("Log.enable", nil, nil)
	tab.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	tab.Resize(width)
	tab.call("Page.navigate", params{"url": url}, nil)
	tab.Await(`location.href != "about:blank" && document.readyState == "complete"`)
	return tab
}

func launch(t *testing.T) *Tab {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path := registrytest.Tool(t, "chromium", "chromium-browser", "google-chrome")
	profile, err := os.MkdirTemp("", "chromium")
	must(err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--force-prefers-reduced-motion", "--hide-scrollbars",
		"--no-first-run", "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	commands, out, err := os.Pipe()
	must(err)
	defer commands.Close()
	in, replies, err := os.Pipe()
	must(err)
	defer replies.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	browser := exec.CommandContext(ctx, path, args...)
	browser.ExtraFiles = []*os.File{commands, replies}
	must(browser.Start())
	t.Cleanup(func() {
		out.Close() // on which it exits
		_ = browser.Wait()
		cancel()
		in.Close()
		os.RemoveAll(profile) // unlike in t.TempDir, a helper process that is still writing is no failure
	})
	return &Tab{t: t, in: bufio.NewReader(in), out: out}
}

// call decodes the method's result into result, unless that is nil.
func (tab *Tab) call(method string, p params, result any) {
	tab.t.Helper()
	tab.calls++
	request := params{"id": tab.calls, "method": method, "params": p}
	if tab.session != "" {
		request["sessionId"] = tab.session
	}
	data, _ := json.Marshal(request) // every value in it has a JSON form
	if _, err := tab.out.Write(append(data, 0)); err != nil {
		tab.t.Fatal(err)
	}
	for {
		text, err := tab.in.ReadString(0)
		if err != nil {
			tab.t.Fatalf("the browser has gone: %v", err)
		}
		reply := struct {
			ID     int
			Method string
			Error  *struct{ Message string }
			Result any
			Params struct{ Entry struct{ Source string } }
		}{Result: result}
		switch err := json.Unmarshal([]byte(strings.TrimSuffix(text, "\x00")), &reply); {
		case err != nil, reply.Error != nil:
			tab.t.Fatalf("%s: %v in %s", method, err, text)
		case reply.Method == "Runtime.exceptionThrown", reply.Params.Entry.Source == "security":
			tab.t.Errorf("the console has %s", text)
		case reply.ID == tab.calls:
			return
		}
	}
}

// Eval returns the value of a JavaScript expression, as a string. In it, $ and
// $$ find an element and all elements, as in the browser's console.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	var reply struct {
		Result           struct{ Value, Description string }
		ExceptionDetails *struct{}
	}
	tab.call("Runtime.evaluate", params{"expression": "String(" + expression + ")", "includeCommandLineAPI": true}, &reply)
	if reply.ExceptionDetails != nil {
		tab.t.Fatalf("%s: %s", expression, reply.Result.Description)
	}
	return reply.Result.Value
}

// Expect fails the test unless an expression has this value.
func (tab *Tab) Expect(expression, want string) {
	tab.t.Helper()
	if got := tab.Eval(expression); got != want {
		tab.t.Errorf("%s is %q, not %q", expression, got, want)
	}
}

// Await returns once a condition is true.
func (tab *Tab) Await(condition string) {
	tab.t.Helper()
	registrytest.Eventually(tab.t, condition, func() bool { return tab.Eval(condition) == "true" })
}

// Press types keys, which have the names that a KeyboardEvent gives them.
func (tab *Tab) Press(keys ...string) {
	tab.t.Helper()
	for _, key := range keys {
		down := params{"type": "keyDown", "key": key}
		switch key {
		case "Enter":
			down["text"] = "\r"
		case "Tab":
			down["windowsVirtualKeyCode"] = '\t'
		}
		tab.call("Input.dispatchKeyEvent", down, nil)
		tab.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key}, nil)
	}
}

// Resize makes the window so many pixels wide.
func (tab *Tab) Resize(width int) {
	tab.t.Helper()
	tab.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// AsPrinted lays the page out as for a sheet of A4.
func (tab *Tab) AsPrinted() {
	tab.t.Helper()
	const printable = 718 // pixels, within the default margins
	tab.Resize(printable)
	tab.call("Emulation.setEmulatedMedia", params{"media": "print"}, nil)
}

// Save writes a picture of the whole page, or a PDF if name ends so, for a person
// to look at. It does nothing unless CAUCUS_SCREENSHOTS names a folder.
func (tab *Tab) Save(name string) {
	tab.t.Helper()
	dir := os.Getenv("CAUCUS_SCREENSHOTS")
	if dir == "" {
		return
	}
	var file struct{ Data []byte }
	if filepath.Ext(name) == ".pdf" {
		tab.call("Page.printToPDF", params{}, &file)
	} else {
		tab.call("Page.captureScreenshot", params{"captureBeyondViewport": true}, &file)
	}
	if err := os.WriteFile(filepath.Join(dir, name), file.Data, 0o644); err != nil {
		tab.t.Fatal(err)
	}
}
