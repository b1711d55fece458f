// Package admin is the HTTP side of a running crawl: its counters, and a way to add URLs.
package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urllist"
	"github.com/collycrawl/collycrawl/extensions/botauth"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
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

// Handler serves /stats and /metrics, /admin/crawl-enqueue if there is a token, and the directory of public keys if there is one.
func Handler(crawl Crawl, token string, keyDirectory http.Handler) http.Handler {
	mux := http.NewServeMux()
	if keyDirectory != nil {
		mux.Handle(botauth.DirectoryPath, keyDirectory)
	}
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

const (
	maxBodyBytes = 4 << 20
	maxURLs      = 10_000

	laneBulk       = "bulk"
	laneDiscovered = "discovered"
)

type enqueuer struct {
	crawl Crawl
	token string
}

type enqueueRequest struct {
	URLs []string `json:"urls"`
	Lane string   `json:"lane"`
}

type enqueueReply struct {
	Accepted int          `json:"accepted"`
	Lane     string       `json:"lane"`
	Dropped  []droppedURL `json:"dropped"`
}

type droppedURL struct {
	// Index is the URL's place in the request, from 0.
	Index  int    `json:"index"`
	URL    string `json:"url,omitempty"`
	Reason string `json:"reason"`
	Error  string `json:"error,omitempty"`
}

func (e enqueuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if !e.authorized(r) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		fail(w, http.StatusUnauthorized, "send the token in "+TokenVariable+" as a bearer token")
		return
	}
	request, err := readRequest(http.MaxBytesReader(w, r.Body, maxBodyBytes), r.URL.Query().Get("lane"))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		fail(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d bytes", maxBodyBytes))
		return
	}
	if err != nil {
		fail(w, http.StatusBadRequest, safetext.Clean(err.Error(), 300))
		return
	}
	result := e.enqueue(request)
	if err := e.crawl.Sync(); err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	_ = json.NewEncoder(w).Encode(result)
}

func (e enqueuer) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(e.token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func readRequest(body io.Reader, laneInQuery string) (request enqueueRequest, err error) {
	decoder := json.NewDecoder(transform.NewReader(body, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, fmt.Errorf(`want {"urls":["…"],"lane":"bulk"}: %w`, err)
	}
	request.Lane = strings.ToLower(strings.TrimSpace(cmp.Or(request.Lane, laneInQuery, laneDiscovered)))
	switch _, err := decoder.Token(); {
	case !errors.Is(err, io.EOF):
		return request, cmp.Or(err, errors.New("the body holds more than one JSON value"))
	case request.Lane != laneBulk && request.Lane != laneDiscovered:
		return request, fmt.Errorf("lane is %q; want %q or %q", request.Lane, laneBulk, laneDiscovered)
	case len(request.URLs) == 0 || len(request.URLs) > maxURLs:
		return request, fmt.Errorf("urls has %d entries; want 1 to %d", len(request.URLs), maxURLs)
	}
	return request, nil
}

func (e enqueuer) enqueue(request enqueueRequest) enqueueReply {
	result := enqueueReply{Lane: request.Lane, Dropped: []droppedURL{}}
	for i, text := range request.URLs {
		u, err := urllist.Parse(text)
		if err != nil {
			result.Dropped = append(result.Dropped, droppedURL{Index: i, Reason: "invalid", Error: err.Error()})
		} else if reason := e.crawl.Offer(u, request.Lane == laneBulk); reason != "" {
			result.Dropped = append(result.Dropped, droppedURL{Index: i, URL: safetext.URL(u), Reason: reason})
		} else {
			result.Accepted++
		}
	}
	return result
}

func fail(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": message})
}
