package gateway

import (
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/caucus/caucus/registry/api"
)

// maxBodies is the bytes of all the requests in progress.
const maxBodies = 256 << 20

// A quota is a limit on how much of something is in use.
type quota struct {
	limit int64
	used  atomic.Int64
}

// take takes nothing if it returns false.
func (q *quota) take(n int64) bool {
	if q.used.Add(n) > q.limit {
		q.release(n)
		return false
	}
	return true
}

func (q *quota) release(n int64) { q.used.Add(-n) }

// countConnection closes a connection that is past the limit, before it costs a handshake.
func (g *Gateway) countConnection(conn net.Conn, state http.ConnState) {
	switch {
	case state == http.StateClosed:
		g.connections.release(1)
	case state == http.StateNew && g.connections.used.Add(1) > g.connections.limit:
		_ = conn.Close() // it is released when the server notices
	}
}

// A meteredBody is charged for its bytes as they arrive, so that a caller cannot
// use up the quota by only announcing them.
type meteredBody struct {
	io.Reader
	quota *quota
	taken int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if !b.quota.take(int64(n)) {
		return 0, errFull
	}
	b.taken += int64(n)
	return n, err
}

func (b *meteredBody) read(limit int64) ([]byte, *api.Error) {
	switch data, err := io.ReadAll(io.LimitReader(b, limit+1)); {
	case errors.Is(err, errFull):
		return nil, errFull
	case err != nil:
		return nil, api.ErrBadRequest.Errorf("did not arrive whole within %v", readTimeout).In("body")
	case int64(len(data)) > limit:
		return nil, api.ErrBadRequest.Errorf("the request is over the limit of %d bytes", limit).In("body")
	default:
		return data, nil
	}
}

func (b *meteredBody) release() { b.quota.release(b.taken) }
