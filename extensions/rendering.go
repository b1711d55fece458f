package extensions

import (
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// ReasonNotRendered is the reason for a failure with ErrNotRendered.
const ReasonNotRendered = "not-rendered"

// ErrNotRendered is a page that passed one of its renderer's limits, or that
// stayed empty because a request was refused or failed. The error's text says which.
var ErrNotRendered = fetch.ErrNotRendered

// A Renderer runs the scripts of pages. Package render has one, which drives Chromium. It must be safe for concurrent use.
type Renderer interface {
	// Wants reports whether to render the page at u. It must not keep html.
	Wants(u *url.URL, html []byte) bool
	// Render returns page as its scripts leave it, or a redirect. All that they ask for must go to network,
	// with a context that is derived from that of page.Request. A request's Sec-Fetch-Dest header says what it is for.
	Render(page *http.Response, network http.RoundTripper) (*http.Response, error)
}

// WithRenderer gives the callbacks each HTML page as its scripts leave it. What those ask for goes
// through the collector's transport, under the same rules and pace as a page. Nil turns rendering off.
func WithRenderer(r Renderer) Option {
	return func(s *settings) {
		if s.Rendering = nil; r != nil {
			s.Rendering = &fetch.Rendering{Renderer: r}
		}
	}
}

// Rendered reports whether a page's body comes from the [Renderer]. Call it from a callback of an attached collector.
func (cr *Crawl) Rendered(r *colly.Response) bool { return cr.hook.Rendered(r.Request) }
