package fetch

import (
	"fmt"
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// MaxRedirects is how many redirects are followed for a page or a sitemap.
const MaxRedirects = 10

// sideFiles is the transport for what is not a page: robots.txt, sitemaps and
// tdmrep.json. They keep the host's pace, but are neither counted nor checked for opt-outs.
type sideFiles struct {
	chain Chain
	kind  retry.Kind
}

func (s sideFiles) RoundTrip(req *http.Request) (*http.Response, error) {
	if !urls.IsWeb(req.URL) {
		attempt.Abandon(req)
		return nil, urls.ErrNotWeb
	}
	h := &hop{Chain: s.chain, audience: files}
	if s.kind == retry.Robots { // its client tries again by itself, since it also judges the body
		h.audience, req = robotsTxt, req.WithContext(limits.WithPatience(req.Context(), -1))
	}
	// What the caller does with a sitemap's entries must not count against the site.
	return h.run(req, retry.Marks{Kind: s.kind, OnlyReads: s.kind == retry.Sitemap})
}

// Unchecked sends a request in its host's turn, and applies no other rule.
func (c Chain) Unchecked(req *http.Request) (*http.Response, error) {
	return (&hop{Chain: c, audience: robotsTxt}).run(req, retry.Marks{})
}

// sideRequest returns req as its origin's side files may get it. One fetch of such a file
// serves every request that needs it, so it does not wait in the line of the first.
func sideRequest(req *http.Request) *http.Request {
	bare := req.WithContext(limits.WithLine(req.Context(), nil))
	bare.Header = redirect.Header(req)
	return bare
}

// Client returns a client for files that are not pages. It obeys robots.txt and the pace.
func (c Chain) Client() *http.Client { return c.client(retry.Page) }

func (c Chain) client(kind retry.Kind) *http.Client {
	return &http.Client{Transport: sideFiles{c.with(Robots | Pace), kind}, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if len(via) > MaxRedirects {
			return fmt.Errorf("more than %d redirects", MaxRedirects)
		}
		req.Header = redirect.Header(req)
		return nil
	}}
}
