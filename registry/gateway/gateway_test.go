package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/gate"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/pass"
)

// A rig is a gateway on a real NATS server, where the test plays the registry.
type rig struct {
	*Gateway
	t        *testing.T
	address  string
	registry *nats.Conn
	stop     func()
}

func newRig(t *testing.T, o Options) *rig {
	t.Parallel()
	url, listener := startNATS(t), must(net.Listen("tcp", "127.0.0.1:0"))
	r := &rig{Gateway: must(New(connect(t, url), o)), t: t, address: listener.Addr().String(), registry: connect(t, url)}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := r.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	})
	r.stop = func() { cancel(); serving.Wait() }
	t.Cleanup(r.stop)
	return r
}

// hear returns a function that waits for the next request on a subject.
func (r *rig) hear(subject string) func() *nats.Msg {
	sub := must(r.registry.SubscribeSync(subject))
	must(0, r.registry.Flush())
	return func() *nats.Msg { return must(sub.NextMsg(time.Minute)) }
}

type answer struct {
	status int
	header http.Header
	body   string
}

// post returns a function that waits for the answer. Each call has a connection of its own.
func (r *rig) post(path, body string, header ...string) func() answer {
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, "http://"+r.address+path, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	wait := sync.OnceValue(func() answer { return send(request) })
	go wait()
	return wait
}

func send(request *http.Request) answer {
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (a answer) expect(t *testing.T, status int, says string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, says) {
		t.Errorf("got %d %s, want %d with %s", a.status, a.body, status, says)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOnlyWhatSomeRoleMayAskIsAPath(t *testing.T) {
	for path, want := range map[string]string{
		"/v1/register/duel": "caucus.register.duel", "/v1/Register/DUEL/": "caucus.register.duel", "/v1/status": "caucus.status",
		"/v1/server/oregon/report/plaza": "caucus.server.oregon.report.plaza",

		"/": "", "/v1/": "", "/v2/status": "", "/v1/register": "", "/v1/register/a/b": "", "/v1/register//duel": "", "/v1/register.duel": "",
		"/v1/register/*": "", "/v1/ratings/>": "", "/v1/register/a b": "", "/v1/register/a\r\nPUB": "", "/v1/register/../status": "",
		"/v1/journal/main": "", "/v1/status/main": "", "/v1/alloc/oregon": "", "/v1/leader/main": "", "/v1/capacity/oregon": "",
		"/v1/as/player-1/register/duel": "", "/v1/$JS/API/INFO": "", "/v1/ratings" + strings.Repeat("/a", 200): "",
	} {
		if got, known := subjectOf(path); (known != nil) != (want != "") || known != nil && got != want {
			t.Errorf("%q gives %q, %v", path, got, known)
		}
	}
}

func TestARefusalKeepsItsBodyAndGetsItsStatus(t *testing.T) {
	r := newRig(t, Options{})
	next := r.hear("caucus.cancel.duel")
	for code, status := range map[api.Code]int{
		api.ErrBadRequest: 400, api.ErrPassExpired: 401, api.ErrForbidden: 403, api.ErrUnknownTicket: 404, api.ErrAlreadyQueued: 409,
		"not_yet_invented": 409, api.ErrBusy: 429, api.ErrCooldown: 429,
	} {
		wait, refusal := r.post("/v1/cancel/duel", "\ufeff{}"), fmt.Sprintf(`{"error":{"code":%q,"retry_after":1.5,"new":1}}`, string(code))
		asked := next()
		must(0, asked.Respond([]byte(refusal)))
		if wait().expect(t, status, refusal); string(asked.Data) != "\ufeff{}" || wait().header.Get("Retry-After") != "2" {
			t.Errorf("the registry got %q, and the caller %v", asked.Data, wait().header)
		}
	}
}

func TestARequestOutlastsAChangeOfLeader(t *testing.T) {
	r := newRig(t, Options{})
	wait := r.post("/v1/register/duel", `{"ticket": "t", "WAIT": 30, "novel": [1]} `+"\r\n")
	time.Sleep(100 * time.Millisecond) // with nobody listening

	next := r.hear("caucus.register.duel")
	must(0, next().Respond([]byte(`{"error":{"code":"busy","retry_after":0.05}}`)))
	lost := next()
	must(0, r.registry.Publish("caucus.leader.main", []byte(`{"queues": ["duel"], "resend_within": 0.01}`)))
	again := next()
	var asks struct {
		Wait  float64
		Novel []int
	}
	if must(0, json.Unmarshal(again.Data, &asks)); asks.Wait >= 30 || asks.Wait == 0 || len(asks.Novel) != 1 || again.Reply != lost.Reply {
		t.Errorf("it was repeated as %s", again.Data)
	}
	if got := newRequest(again.Subject, again).heldUntil(); time.Until(got) > 29950*time.Millisecond {
		t.Errorf("the registry would read %s as a whole new wait", again.Data)
	}
	must(0, again.Respond([]byte(`{"state":"matched"}`)))
	wait().expect(t, 200, "matched")
}

func TestARepeatIsMarkedAndSoIsACallerWhoHasGone(t *testing.T) {
	r := newRig(t, Options{})
	next := r.hear("caucus.register.duel")
	conn := must(net.Dial("tcp", r.address))
	const body = `{"player": "ada", "wait": 30}`
	must(fmt.Fprintf(conn, "POST /v1/register/duel HTTP/1.1\r\nHost: caucus\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	held := next()
	must(0, r.registry.Publish("caucus.leader.main", []byte(`{"queues": ["duel"], "resend_within": 0.001}`)))
	repeat := next()
	must(0, conn.Close())
	for msg, want := range map[*nats.Msg]string{held: "", repeat: model.Repeated, next(): model.HungUp} {
		if got := msg.Header.Get(model.AgainHeader); got != want || msg.Reply != held.Reply {
			t.Errorf("%s to %s is marked %q, and not %q", msg.Data, msg.Reply, got, want)
		}
	}
	r.post("/v1/register/duel", `{"player": "bo"}`)
	if other := next(); model.Sender(other.Reply) == model.Sender(held.Reply) {
		t.Errorf("two callers count as one sender: %s and %s", other.Reply, held.Reply)
	}
}

func TestARepeatThatOutlivesItsAnswerIsWithdrawn(t *testing.T) {
	for state, withdrawn := range map[string]bool{"queued": true, "matched": false} {
		t.Run(state, func(t *testing.T) {
			r := newRig(t, Options{})
			next := r.hear("caucus.register.duel")
			wait := r.post("/v1/register/duel", `{"player": "ada", "wait": 30}`)
			held := next()
			must(0, r.registry.Publish("caucus.leader.main", []byte(`{"queues": ["duel"], "resend_within": 0.001}`)))
			next()
			must(0, held.Respond(fmt.Appendf(nil, `{"state":%q}`, state)))
			wait().expect(t, 200, state)
			r.post("/v1/register/duel", `{"player": "bo"}`)
			if after := next(); (after.Header.Get(model.AgainHeader) == model.Answered && after.Reply == held.Reply) != withdrawn {
				t.Errorf("after %s came %s, marked %q", state, after.Data, after.Header.Get(model.AgainHeader))
			}
		})
	}
}

func TestAStoppingGatewayTellsItsCallersToAskAgain(t *testing.T) {
	r := newRig(t, Options{})
	next := r.hear("caucus.register.duel")
	wait := r.post("/v1/register/duel", `{"wait": 30}`)
	next()
	r.stop()
	if wait().expect(t, 503, `"busy"`); wait().header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
}

func TestBodiesAndConnectionsAreBounded(t *testing.T) {
	r := newRig(t, Options{Connections: 2})
	settle := func() {
		for deadline := time.Now().Add(time.Minute); r.connections.used.Load()+r.requests.used.Load()+r.bodies.used.Load() > 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("not all is released")
			}
		}
	}
	r.post("/v1/register/duel", strings.Repeat(" ", api.MaxRequest+1))().expect(t, 400, "limit of 131072")
	settle()
	r.bodies.take(maxBodies)
	r.post("/v1/register/duel", "{}")().expect(t, 429, "too many")
	r.bodies.release(maxBodies)
	settle()

	next := r.hear("caucus.server.>")
	first, second := r.post("/v1/server/a/report/b", strings.Repeat(" ", api.MaxReport)), r.post("/v1/server/a/report/b", "")
	held := []*nats.Msg{next(), next()}
	r.post("/healthz", "")().expect(t, 0, "")
	for _, msg := range held {
		must(0, msg.Respond([]byte("{}")))
	}
	first().expect(t, 200, "{}")
	second().expect(t, 200, "{}")
	settle()
	r.post("/healthz", "")().expect(t, 200, "{}")
}

func TestOnlyPagesFromNamedOriginsGetIn(t *testing.T) {
	r := newRig(t, Options{Origins: must(ParseOrigins([]string{" HTTPS://Play.example.com:443/", "http://localhost:8080"}))})
	for origin, status := range map[string]int{
		"https://play.example.com": 200, "http://localhost:8080": 200,
		"http://play.example.com": 403, "https://play.example.com.evil.example": 403, "http://localhost": 403, "null": 403, "http://" + r.address: 403,
	} {
		preflight := must(http.NewRequest(http.MethodOptions, "http://"+r.address+"/v1/status", nil))
		preflight.Header.Set("Origin", origin)
		if a := send(preflight); a.status != 204 || a.header.Get("Access-Control-Allow-Origin") != origin {
			t.Errorf("%s may not ask, and so cannot be told why not: %d, %v", origin, a.status, a.header)
		}
		if a := r.post("/healthz", "{}", "Origin", origin)(); a.status != status || a.header.Get("Access-Control-Allow-Origin") != origin {
			t.Errorf("%s gets %d, with %v", origin, a.status, a.header)
		}
	}
	// A form needs no preflight.
	r.post("/v1/drain", "{}", "Origin", "https://evil.example", "Content-Type", "text/plain")().expect(t, 403, "--origin")
	for _, site := range []string{"play.example.com", "https://*.example.com", ""} {
		if _, err := ParseOrigins([]string{site}); err == nil {
			t.Errorf("%q is taken for a site", site)
		}
	}
}

func TestARememberedTokenStillExpires(t *testing.T) {
	folder := keys.Folder(t.TempDir())
	must(0, folder.Init(nil))
	verifier, now := gate.NewVerifier(must(keys.ReadNode(folder.Node(), keys.KeyPair{})).Trust()), time.Now()
	player := must(folder.Pass(pass.Pass{Player: "ada"}, time.Minute))
	service := must(folder.Credentials(access.Identity{Role: access.Backend, Name: "lobby"}, time.Minute))
	for _, c := range []struct {
		token string
		after time.Duration
		want  api.Code
	}{
		{player, 0, ""}, {player, 90 * time.Second, ""}, {player, 3 * time.Minute, api.ErrPassExpired},
		{service, 0, ""}, {service, 90 * time.Second, errUnauthenticated},
		{player[:len(player)-8] + "AAAAAAAA", 0, errUnauthenticated}, {"", 0, errUnauthenticated},
	} {
		if _, err := identify(t.Context(), verifier, c.token, now.Add(c.after)); (err == nil) != (c.want == "") || err != nil && err.Code != c.want {
			t.Errorf("after %v: got %v, want %q", c.after, err, c.want)
		}
	}
}

// The shared rig runs whole nodes, and so imports this package.
func startNATS(t testing.TB) (url string) {
	b := must(broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: t.TempDir()}))
	t.Cleanup(b.Close)
	return b.URL()
}

func connect(t testing.TB, url string) *nats.Conn {
	conn := must(nats.Connect(url, nats.Timeout(time.Minute)))
	t.Cleanup(conn.Close)
	return conn
}
