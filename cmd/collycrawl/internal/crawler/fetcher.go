package crawler

import (
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/internal/fetch/revalidate"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// fetcher makes single requests down the polite chain. It follows no redirect, so
// that each hop can wait in its own host's queue.
type fetcher struct {
	*fetch.Crawl
	cfg   *Config
	chain fetch.Chain // set by connect
	// origins are the named ones that get headers, each with the Authorization that its URL held.
	origins map[string]string
}

// response is as much of an answer as was received. Its body is closed.
type response struct {
	fetch.Page
	// media is the media type in contentType.
	contentType, media string
	body               []byte
	// unwanted is set if it is not of an accepted kind, and lists if it is a sitemap or a feed.
	unwanted, lists bool
	// unchanged is set if the body is the stored one: after a 304 or, if trusted, with no request.
	unchanged, trusted bool
}

// getOptions say what a request is for.
type getOptions struct {
	// lists is set if a sitemap or a feed is of use, and named if the user gave the URL.
	lists, named bool
	// stored, if set, is the copy to ask about. If it is trusted, nothing is asked.
	stored     *revalidate.Copy
	storedBody []byte
	trusted    bool
}

func (r *response) status() int {
	if r.Response == nil {
		return 0
	}
	return r.StatusCode
}

func (r *response) ok() bool { return r.status()/100 == 2 && r.StatusCode != http.StatusPartialContent }

func (r *response) redirects() bool { return r.status()/100 == 3 && r.Header.Get("Location") != "" }

func newFetcher(cfg *Config) *fetcher {
	f := &fetcher{Crawl: fetch.New(), cfg: cfg, origins: map[string]string{}}
	f.Limiter.Configure(append([]limits.Option{
		limits.WithLogger(cfg.Log), limits.WithParallel(cfg.Parallel),
		limits.WithRetries(cfg.Retries), limits.WithTransientRetries(min(transientRetries, cfg.Retries)),
	}, cfg.Limits...)...)
	set := cfg.Polite
	set.Rules, set.Log, set.MaxPageSize = fetch.AllRules, cfg.Log, int64(cfg.MaxPageSize)
	set.CannotLogIn = true
	f.Configure(set)
	return f
}

// connect comes before the first request. It closes every private address but those of the trusted hosts.
func (f *fetcher) connect(trusted map[string]bool) error {
	plain := newTransport(f.cfg)
	f.chain = f.Chain(plain, f.cfg.Timeout)
	f.chain.Jar = cmp.Or(f.cfg.Cookies, newJar())
	if f.cfg.AllowPrivate {
		return nil
	}
	addresses := &guard.Guard{Trusted: trusted, Resolver: cmp.Or(f.cfg.Resolver, guard.Resolver(net.DefaultResolver))}
	guarded, err := addresses.Protect(plain)
	f.chain.Transport = guarded
	return err
}

// addOrigin notes an origin as the user's own, and returns the URL without its password.
func (f *fetcher) addOrigin(u *url.URL) *url.URL {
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

// header returns the headers for a request to u that no redirect led to.
func (f *fetcher) header(u *url.URL) http.Header {
	header := http.Header{"User-Agent": {f.cfg.UserAgent}}
	if authorization, named := f.origins[urls.Origin(u)]; named {
		if authorization != "" {
			header.Set("Authorization", authorization)
		}
		maps.Copy(header, f.cfg.Header.Clone())
	}
	return header
}

func (f *fetcher) request(u *url.URL) *http.Request {
	req := sidefile.NewGet(u)
	req.Header = f.header(u)
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	return req
}

// get requests the URL that a chain of redirects has reached. The error is nil for any status.
func (f *fetcher) get(ctx context.Context, redirects *redirect.Chain, opts getOptions) (got response, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req := redirects.Request(ctx)
	req.Header.Set("Accept", cmp.Or(req.Header.Get("Accept"), "*/*"))
	chain, page := f.chain, fetch.PageOptions{FollowsNoindex: true}
	conditional := revalidate.Transport{Base: chain.Transport, URL: req.URL}
	conditional.Find = func(*http.Request) (*revalidate.Copy, []byte) { return opts.stored, opts.storedBody }
	if opts.trusted {
		page.Fresh = opts.stored.Response(req, opts.storedBody)
	} else if opts.stored != nil {
		chain.Transport = &conditional
	}
	got.Page, err = chain.Page(req, page)
	got.unchanged, got.trusted = opts.trusted || conditional.NotModified, opts.trusted
	if err != nil {
		return got, err
	}
	if !got.ok() {
		attempt.Discard(got.Body, cancel)
		got.Header.Del("Set-Cookie") // the jar has them, and a redirect must not carry a second, staler copy
		return got, nil
	}
	defer got.Body.Close()
	err = f.readBody(&got, req.URL, opts)
	return got, err
}

// readBody downloads no more of a page than is of use.
func (f *fetcher) readBody(got *response, u *url.URL, opts getOptions) (err error) {
	got.contentType = mediatype.First(got.Header.Get("Content-Type"))
	got.media = mediatype.Of(got.contentType)
	got.unwanted = got.media != "" && (!f.cfg.Accept.allows(got.media) || got.Noindex != nil && !mediatype.IsHTML(got.media))
	opts.lists = opts.lists && mayList(u, got.media)
	body := io.Reader(got.Body)
	if got.unwanted && opts.lists {
		var head []byte
		head, body = peek.Head(body, sniffSize)
		opts.lists = isList(u, got.media, head, opts.named) || got.ContentLength > int64(f.cfg.MaxPageSize) && got.mayBeLargeList(u)
	}
	if got.unwanted && !opts.lists {
		return nil
	}
	got.body, err = peek.All(body)
	if err == nil && got.contentType == "" {
		got.media = mediatype.Of(http.DetectContentType(got.body))
		got.contentType, got.unwanted = got.media, !f.cfg.Accept.allows(got.media)
	}
	got.lists = opts.lists && isList(u, got.media, got.body, opts.named)
	return err
}
