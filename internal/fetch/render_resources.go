package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/challenge"
	"github.com/collycrawl/collycrawl/internal/fetch/inflight"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// resources is the network of one page that is being rendered. Its requests take the steps that a sitemap's do.
type resources struct {
	chain Chain
	page  *http.Request
	limit int64
	// end ends the page with an error of its own: a Skip, or ErrShutDown.
	end context.CancelCauseFunc

	mu      sync.Mutex
	signals optout.Signals
}

type resourceMark struct{}

// IsResource reports whether req is one that a page's scripts have made.
func IsResource(req *http.Request) bool { return req.Context().Value(resourceMark{}) != nil }

func (r *resources) RoundTrip(req *http.Request) (*http.Response, error) {
	if !urls.IsWeb(req.URL) {
		attempt.Abandon(req)
		return nil, urls.ErrNotWeb
	}
	if host := urls.Host(req.URL); r.chain.isPrivate(host) && !r.chain.isPrivate(urls.Host(r.page.URL)) {
		attempt.Abandon(req)
		return nil, notFetched(host + " is not a public address, as the page's is")
	}
	dest := req.Header.Get("Sec-Fetch-Dest")
	chain, req := r.prepare(req)
	load := func() (*resource, error) { return r.load(chain, req) }
	var got *resource
	var err error
	if req.Method == http.MethodGet && req.Header.Get("Range") == "" {
		got, err = chain.set.Rendering.cache.load(req.Context(), chain.keyOf(req, dest), r.page.URL, load)
	} else {
		got, err = load()
	}
	if errors.Is(err, ErrShutDown) { // or the page would be delivered half built
		r.end(ErrShutDown)
	}
	if err != nil {
		return nil, err
	}
	// A library from another site is not this one's content, and nor is a style sheet.
	if dest != "style" && (dest != "script" || r.isSameSite(req)) {
		err = r.obeyOptOuts(req, got)
	}
	if err != nil {
		return nil, err
	}
	return got.response(req), nil
}

func (r *resources) isSameSite(req *http.Request) bool {
	return progress.Scope(urls.Host(req.URL)) == progress.Scope(urls.Host(r.page.URL))
}

// prepare gives a request the credentials that it may have: the page's headers only
// at the page's origin, and the jar's cookies only within the page's site.
func (r *resources) prepare(req *http.Request) (Chain, *http.Request) {
	// A job's line serves one request at a time, on the job's goroutine. These come from others.
	ctx := context.WithValue(limits.WithLine(req.Context(), nil), resourceMark{}, true)
	if site := urls.Host(r.page.URL); !r.chain.isPrivate(site) { // for a host that only its connection shows to be private
		ctx = context.WithValue(ctx, publicSiteKey{}, site)
	}
	req = req.Clone(ctx)
	chain := r.chain
	chain.Transport = inflight.Transport{Base: chain.Transport}
	if !r.isSameSite(req) {
		chain.Jar = nil
	}
	req.Header.Del("Sec-Fetch-Dest")
	if chain.Jar != nil { // the browser's cookies are those that scripts set, and its copies of the jar's, which may be stale
		dropCookies(req, heldCookies(chain.Jar, req.URL))
	}
	header := redirect.OnlyUserAgent(r.page.Header)
	if urls.Origin(req.URL) == urls.Origin(r.page.URL) {
		header, req.Host = redirect.Header(r.page), r.page.Host
	}
	for name, values := range header {
		if !describesOneRequest(name) {
			req.Header[name] = values
		}
	}
	return chain, req
}

func describesOneRequest(header string) bool {
	return strings.HasPrefix(header, "Content-") || strings.HasPrefix(header, "If-") ||
		slices.Contains([]string{"Accept", "Range", "Referer", "Origin"}, header)
}

func dropCookies(req *http.Request, cookies []*http.Cookie) {
	kept := slices.DeleteFunc(strings.Split(req.Header.Get("Cookie"), "; "), func(pair string) bool {
		return pair == "" || slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return strings.HasPrefix(pair, c.Name+"=") })
	})
	if req.Header.Del("Cookie"); len(kept) > 0 {
		req.Header.Set("Cookie", strings.Join(kept, "; "))
	}
}

// load reads the whole answer, which frees the host for the next request.
func (r *resources) load(chain Chain, req *http.Request) (*resource, error) {
	h := &hop{Chain: chain, audience: files}
	resp, err := h.run(req, retry.Marks{})
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("it is over the size limit of %d bytes", r.limit)
	sent, err := io.ReadAll(inflate.Limit(resp.Body, r.limit, tooLarge))
	_ = resp.Body.Close()
	got := &resource{status: resp.StatusCode, header: withoutCoding(resp.Header), body: inflate.Start(resp.Header, sent, r.limit+1), owner: chain.owner()}
	switch {
	case err != nil:
		return nil, err
	case int64(len(got.body)) > r.limit:
		return nil, tooLarge
	case challenge.InHeader(got.header), challenge.MayBeInBody(got.header) && challenge.InBody(got.header, got.body):
		return nil, limits.ErrChallenge
	}
	if got.site = siteOf(req.URL, h.verdict); chain.statesPurpose() && r.isSameSite(req) {
		got.site.TDMRep, err = chain.siteTDMRep(req)
	}
	return got, err
}

// obeyOptOuts applies to the page what is said of a resource that supplies its content. That leaves
// out noindex and nofollow, by which a site only keeps the resource's own URL out of search results.
func (r *resources) obeyOptOuts(req *http.Request, got *resource) error {
	if got.status/100 != 2 {
		return nil
	}
	signals := slices.DeleteFunc(r.chain.signalsIn(got.site, req, got.header, got.body), func(s optout.Signal) bool {
		return s.Name == optout.NoIndex || s.Name == optout.NoFollow
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signals = joinSignals(r.signals, signals)
	err := r.chain.skipFor(r.page.URL, signals)
	if skip, ok := err.(*Skip); ok { //nolint:errorlint // skipFor wraps nothing.
		skip.Evidence += " for " + safetext.Clean(safetext.URL(req.URL), 200)
		r.end(skip)
	}
	return err
}

func (r *resources) found() optout.Signals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.signals)
}
