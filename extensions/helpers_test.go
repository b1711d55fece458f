package extensions_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	site     = "http://site.test"
	other    = "http://other.test"
	interval = 100 * time.Millisecond // of the default rate
	noaiMeta = `<html><meta name="robots" content="noai"><title>Secret</title>`
)

type routes = testsite.Routes

var (
	noaiHeader     = testsite.HTML("<title>Secret</title>", "X-Robots-Tag", "noai")
	refusesPrivate = robotsTxt("Disallow: /private")
)

func robotsTxt(lines ...string) http.HandlerFunc {
	return testsite.Text("User-agent: *\n" + strings.Join(lines, "\n"))
}

func status(code int) http.HandlerFunc { return testsite.Reply(code, "") }

// guarded has one page of each kind that is skipped.
func guarded() routes {
	return routes{"/robots.txt": refusesPrivate, "/header": noaiHeader, "/meta": testsite.HTML(noaiMeta)}
}

// rig is a collector on an in-memory network, and all that its callbacks saw.
type rig struct {
	*testing.T
	*testsite.Net
	c     *colly.Collector
	crawl *extensions.Crawl

	read, parsed list[string]
	errs         list[error]
	log          lines
}

// simulate runs test on a fake clock.
func simulate(t *testing.T, handler http.Handler, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, Net: testsite.Start(t, handler)}
		r.c = r.collector()
		test(r)
	})
}

func simulateAs(t *testing.T, name string, handler http.Handler, test func(*rig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { simulate(t, handler, test) })
}

func (r *rig) collector(opts ...colly.CollectorOption) *colly.Collector {
	c := colly.NewCollector(append(opts, colly.UserAgent("MyBot/1.0"))...)
	c.WithTransport(r.Transport())
	return r.watch(c)
}

func (r *rig) watch(c *colly.Collector) *colly.Collector {
	c.OnResponse(func(resp *colly.Response) { r.read.add(resp.Request.URL.Path) })
	c.OnHTML("title", func(e *colly.HTMLElement) { r.parsed.add(e.Request.URL.Path) })
	c.OnXML("//title", func(e *colly.XMLElement) { r.parsed.add(e.Request.URL.Path) })
	c.OnError(func(_ *colly.Response, err error) { r.errs.add(err) })
	return c
}

type plugin = func(*colly.Collector, ...extensions.Option) (*extensions.Crawl, error)

func (r *rig) use(plug plugin, opts ...extensions.Option) {
	r.Helper()
	crawl, err := plug(r.c, append(opts, extensions.WithLogger(zerolog.New(&r.log)))...)
	must(r.T, err)
	r.crawl = crawl
}

func (r *rig) polite(opts ...extensions.Option) {
	r.Helper()
	r.use(extensions.Polite, opts...)
}

// visit takes paths on site, or whole URLs. Errors are left to OnError.
func (r *rig) visit(targets ...string) { visit(r.c, targets...) }

func visit(c *colly.Collector, targets ...string) {
	for _, target := range targets {
		if strings.HasPrefix(target, "/") {
			target = site + target
		}
		_ = c.Visit(target)
	}
	c.Wait()
}

func (r *rig) pages() testsite.Arrivals { return r.Arrivals().Pages() }

func (r *rig) wantRequested(paths ...string) {
	r.Helper()
	sameSet(r.T, "requested", r.pages().Paths(), paths)
}

// wantRead also checks that no other page reached OnHTML or OnXML.
func (r *rig) wantRead(paths ...string) {
	r.Helper()
	sameSet(r.T, "read", r.read.all(), paths)
	for _, path := range r.parsed.all() {
		if !slices.Contains(paths, path) {
			r.Errorf("%s reached OnHTML or OnXML", path)
		}
	}
}

func (r *rig) wantReasons(reasons ...string) {
	r.Helper()
	var got []string
	for _, err := range r.errs.all() {
		got = append(got, reasonOf(err))
	}
	sameSet(r.T, fmt.Sprint("reasons of ", r.errs.all()), got, reasons)
}

type counts struct{ read, failed, skipped, queued int }

func (r *rig) wantCounts(want counts) {
	r.Helper()
	s := r.crawl.Stats()
	equal(r.T, "counts", counts{s.Read, s.Failed, s.Skipped, s.Queued}, want)
}

// wantPace checks that n pages arrived, each exactly gap after the last.
func wantPace(t *testing.T, arrivals testsite.Arrivals, n int, gap time.Duration) {
	t.Helper()
	wrong := func(got time.Duration) bool { return (got - gap).Abs() > time.Millisecond }
	if len(arrivals) != n || slices.ContainsFunc(arrivals.Gaps(), wrong) {
		t.Errorf("%d arrivals with gaps %v, want %d with gaps of %v", len(arrivals), arrivals.Gaps(), n, gap)
	}
}

// warnings lists the warnings of one event as "host reason".
func (r *rig) warnings(event string) []string {
	var found []string
	for _, line := range r.log.all() {
		var e struct{ Level, Event, Host, Reason string }
		must(r.T, json.Unmarshal([]byte(line), &e))
		if e.Level == "warn" && e.Event == event {
			found = append(found, strings.TrimSpace(e.Host+" "+e.Reason))
		}
	}
	return found
}

func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	_, reason := extensions.Classify(err)
	return reason
}

// serve starts a server on loopback.
func serve(t *testing.T, handler http.Handler) (*httptest.Server, *testsite.Log) {
	log := &testsite.Log{}
	server := httptest.NewServer(log.Record(handler))
	t.Cleanup(server.Close)
	return server, log
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// lines is a writer that keeps each Write.
type lines struct{ list[string] }

func (l *lines) Write(p []byte) (int, error) {
	l.add(string(p))
	return len(p), nil
}

func (l *lines) String() string { return strings.Join(l.all(), "") }

func (l *lines) progress(t *testing.T) (parsed []progress.Line) {
	t.Helper()
	reader := progress.NewReader(strings.NewReader(l.String()))
	for {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return parsed
		}
		must(t, err)
		parsed = append(parsed, line)
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func sameSet(t *testing.T, what string, got, want []string) {
	t.Helper()
	equal(t, what, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func as[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, want a %T", err, typed)
	}
	return typed
}
