// Package admin is the HTTP side of a running crawl: its counters, and a way to add URLs.
package admin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/progress"
	"github.com/collycrawl/collycrawl/progress/metrics"
)

// TokenVariable names the environment variable that holds the bearer token.
const TokenVariable = "COLLYCRAWL_ADMIN_TOKEN"

// Crawl is what the handlers need of a crawl.
type Crawl interface {
	Stats() progress.Stats
	// Offer returns "" or the reason why the URL was not accepted.
	Offer(u *url.URL, bulk bool) (reason string)
	// Sync returns when what was accepted is safe.
	Sync() error
}

// Handler serves /stats and /metrics, and /admin/crawl-enqueue if there is a token.
func Handler(crawl Crawl, token string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /stats", metrics.StatsHandler(crawl.Stats))
	mux.Handle("GET /metrics", metrics.PrometheusHandler(crawl.Stats))
	// A token read from a file ends in a line break, which no header could match.
	if token = strings.TrimSpace(token); token != "" {
		mux.Handle("POST /admin/crawl-enqueue", enqueuer{crawl, token})
	}
	return mux
}

// Address reads a listen address. A port alone, with or without a colon, means loopback.
func Address(given string) (string, error) {
	if !strings.Contains(given, ":") {
		given = ":" + given
	}
	host, port, err := net.SplitHostPort(given)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("want a port, or a host and a port")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// Serve listens on address until stop is called, and returns the address that it got.
func Serve(address string, handler http.Handler) (bound net.Addr, stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	server := &http.Server{
		Handler:     handler,
		ReadTimeout: 30 * time.Second,
		IdleTimeout: time.Minute,
		ErrorLog:    log.New(io.Discard, "", 0), // standard error may have to stay JSON
	}
	go func() { _ = server.Serve(listener) }()
	return listener.Addr(), func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}, nil
}
