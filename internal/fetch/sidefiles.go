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
	if req.Response != nil { // a queue could only start the file again, so a hop waits
		req = req.WithContext(retry.WithQueued(req.Context(), nil))
	}
	// What the caller does with a sitemap's entries must not count against the site.
	req = s.chain.mark(req, retry.Marks{Kind: s.kind, OnlyReads: s.kind == retry.Sitemap})
	if s.kind == retry.Robots {
		// The robots client asks the policy itself, since it also judges the body.
		return s.chain.send(req.WithContext(limits.WithPatience(req.Context(), -1)), 0, nil)
	}
	verdict, err := s.chain.checkRobots(req, false)
	if err != nil {
		attempt.Abandon(req)
		return nil, s.chain.publish(err)
	}
	resp, err := s.chain.send(req, verdict.CrawlDelay, nil)
	return resp, s.chain.publish(orRefusedAddress(req, err))
}

// sideRequest returns req with only the headers that its origin's side files may get.
func sideRequest(req *http.Request) *http.Request {
	if req.Response == nil {
		return req
	}
	bare := *req
	bare.Header = redirect.Header(req)
	return &bare
}

// forSideFiles switches robots.txt and the pace on, whichever steps are.
func (c Chain) forSideFiles() Chain {
	set := *c.set
	set.Rules |= Robots | Pace
	c.set = &set
	return c
}

// Client returns a client for files that are not pages. It obeys robots.txt and the pace.
func (c Chain) Client() *http.Client { return c.client(retry.Page) }

func (c Chain) client(kind retry.Kind) *http.Client {
	return &http.Client{Transport: sideFiles{c.forSideFiles(), kind}, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if len(via) > MaxRedirects {
			return fmt.Errorf("more than %d redirects", MaxRedirects)
		}
		req.Header = redirect.Header(req)
		return nil
	}}
}
