package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/view/dashboard"
)

const defaultHTTP = "127.0.0.1:4280"

func httpFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "http", Usage: "serve the dashboard, health and metrics on `HOST:PORT`; \"\" for none", EnvVars: []string{"CAUCUS_HTTP"},
		Value: defaultHTTP, DefaultText: defaultHTTP + ", or a free port if that is taken",
	}
}

func listenWeb(c *cli.Context) (net.Listener, error) {
	if c.String("http") == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", c.String("http"))
	if err != nil && !c.IsSet("http") {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return listener, nil
}

// runWeb serves the node's pages until ctx ends. The health probes are open to all.
func (n *node) runWeb(ctx context.Context, insecure bool) {
	health, board := n.service.Handler(), dashboard.New(n.service)
	listener, page, metrics := n.web, http.Handler(board), http.Handler(health)
	if n.keys != nil {
		listener, page, metrics = tls.NewListener(listener, n.keys.PublicTLS()), n.gate.Guard(page), n.gate.Guard(metrics)
	} else if !insecure {
		page = onlyByLoopback(page)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /healthz", health)
	routes.Handle("GET /readyz", health)
	routes.Handle("GET /metrics", metrics)
	routes.Handle("GET /", page)
	defer serveWeb(listener, routes, n.options.Log).Close()
	board.Run(ctx)
}

func (n *node) webURL() string {
	if n.keys != nil {
		return "https://" + n.web.Addr().String()
	}
	return "http://" + n.web.Addr().String()
}

// onlyByLoopback keeps out a web site that has pointed its own name at 127.0.0.1.
func onlyByLoopback(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "without --keys or --insecure, this page is only at localhost", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func serveWeb(listener net.Listener, handler http.Handler, log *slog.Logger) *http.Server {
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
