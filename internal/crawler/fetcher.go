package crawler

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/urls"
)

var errBadLocation = errors.New("the redirect's target: not a valid URL")

// fetcher makes single requests through a polite collector. It follows no
// redirect, so that each hop can wait in its own host's line.
type fetcher struct {
	cfg       *Config
	collector *colly.Collector
	crawl     *extensions.Crawl
	idle      chan *worker
	// origins are the named ones that get headers, each with the Authorization that its URL held.
	origins map[string]string
}

// worker is a collector that serves one request at a time.
type worker struct {
	*colly.Collector
	got response
}

// response is as much of an answer as was received.
type response struct {
	status      int
	header      http.Header
	contentType string
	body        []byte
	signals     optout.Signals
	unwanted    bool
}

func (r *response) ok() bool { return r.status/100 == 2 && r.status != http.StatusPartialContent }

func (r *response) location() string {
	if r.status/100 != 3 {
		return ""
	}
	return r.header.Get("Location")
}

func newFetcher(cfg *Config) (*fetcher, error) {
	// NewCollector would let COLLY_* variables change the command's behaviour.
	c := &colly.Collector{}
	c.Init()
	c.UserAgent = cfg.UserAgent
	c.AllowURLRevisit = true // the frontier knows what has been seen
	c.DisableCookies()
	c.SetRequestTimeout(cfg.Timeout)
	c.WithTransport(newTransport(cfg))
	c.SetRedirectHandler(func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })

	opts := []extensions.Option{
		extensions.WithLogger(cfg.Log), extensions.WithParallel(cfg.Parallel), extensions.WithMaxPageSize(cfg.MaxPageSize),
	}
	crawl, err := extensions.Polite(c, append(opts, cfg.Polite...)...)
	if err != nil {
		return nil, err
	}
	return &fetcher{cfg: cfg, collector: c, crawl: crawl, idle: make(chan *worker, workers), origins: map[string]string{}}, nil
}

// name notes an origin as the user's own, and returns the URL without its password.
func (f *fetcher) name(u *url.URL) *url.URL {
	origin := urls.Origin(u)
	if _, known := f.origins[origin]; !known && len(f.cfg.Header) > 0 {
		f.origins[origin] = ""
	}
	if u.User == nil {
		return u
	}
	password, _ := u.User.Password()
	f.origins[origin] = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
	bare := *u
	bare.User = nil
	return &bare
}

// trust closes every private address but those of the given hosts. It comes before the first request.
func (f *fetcher) trust(hosts []string) error {
	if f.cfg.AllowPrivate {
		return nil
	}
	_, err := extensions.Polite(f.collector, extensions.WithPublicAddressesOnly(hosts...))
	return err
}

// header returns the headers for a request to u. leftOrigin is set once a redirect has changed the origin.
func (f *fetcher) header(u *url.URL, leftOrigin bool) http.Header {
	header := http.Header{"User-Agent": {f.cfg.UserAgent}}
	if authorization, named := f.origins[urls.Origin(u)]; named && !leftOrigin {
		if authorization != "" {
			header.Set("Authorization", authorization)
		}
		for name, values := range f.cfg.Header {
			header[name] = slices.Clone(values)
		}
	}
	return header
}

// get returns what was received. The error is nil for any status that came with its whole body.
func (f *fetcher) get(ctx context.Context, u *url.URL, header http.Header) (response, error) {
	var w *worker
	select {
	case w = <-f.idle:
	default:
		w = f.newWorker()
	}
	w.Context = ctx
	err := w.Request(http.MethodGet, u.String(), nil, nil, header)
	got := w.got
	w.got, w.Context = response{}, context.Background()
	f.idle <- w

	if got.unwanted || got.body != nil || got.status != 0 && !got.ok() {
		err = nil
	}
	if wrapped, ok := err.(*url.Error); ok { //nolint:errorlint // Only the outer layer, which repeats the URL.
		err = wrapped.Err
	}
	// net/http has no type for this error, which quotes the target with any password in it.
	if err != nil && strings.HasPrefix(err.Error(), "failed to parse Location header") {
		err = errBadLocation
	}
	return got, err
}

func (f *fetcher) newWorker() *worker {
	w := &worker{Collector: f.crawl.Clone(f.collector)}
	w.OnResponseHeaders(func(r *colly.Response) {
		w.got = response{status: r.StatusCode, header: *r.Headers, contentType: r.Headers.Get("Content-Type"), signals: f.crawl.Signals(r)}
		// Without a charset Colly leaves the bytes as the site sent them.
		r.Headers.Del("Content-Type")
		if media := mediaType(w.got.contentType); w.got.ok() && media != "" && !f.cfg.Accept.allows(media) {
			w.got.unwanted = true
			r.Request.Abort()
		}
	})
	keep := func(r *colly.Response) {
		if w.got.body = r.Body; w.got.contentType == "" && r.Body != nil {
			w.got.contentType, _, _ = strings.Cut(http.DetectContentType(r.Body), ";")
			w.got.unwanted = w.got.ok() && !f.cfg.Accept.allows(w.got.contentType)
		}
	}
	w.OnResponse(keep)
	w.OnError(func(r *colly.Response, _ error) { keep(r) }) // Colly calls 203 and above errors
	return w
}

func (f *fetcher) checkRobots(ctx context.Context, u *url.URL) robots.Verdict {
	header := f.header(u, false)
	req := &http.Request{Method: http.MethodGet, URL: u, Header: header, Host: header.Get("Host")}
	return f.crawl.CheckRobots(f.collector, req.WithContext(ctx))
}
