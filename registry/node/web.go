package node

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/view/dashboard"
)

// serveWeb serves the node's pages until ctx ends. The health probes are open to all.
func (n *Node) serveWeb(ctx context.Context) {
	health, board := n.Registry.Handler(), dashboard.New(n.Registry)
	listener, page, metrics := n.Web, http.Handler(board), http.Handler(health)
	if n.Keys != nil {
		listener, page, metrics = tls.NewListener(listener, n.Keys.PublicTLS()), n.gate.Guard(page), n.gate.Guard(metrics)
	} else if !n.AnyHost {
		page = onlyByLoopback(page)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /healthz", health)
	routes.Handle("GET /readyz", health)
	routes.Handle("GET /metrics", metrics)
	routes.Handle("GET /", page)
	defer ServeHTTP(listener, routes, n.Log).Close()
	board.Run(ctx)
}

// onlyByLoopback keeps out a web site that has pointed its own name at 127.0.0.1.
func onlyByLoopback(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "without --keys or --insecure, this page is only at localhost", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// ServeHTTP serves a handler until the server that it returns is closed.
func ServeHTTP(listener net.Listener, handler http.Handler, log *slog.Logger) *http.Server {
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the web server stopped", "error", err)
		}
	}()
	return server
}

// IsLoopback looks up no name, since the answer could change before it is used.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
