package collyhook

import (
	"net/http"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// RoundTrip is where every request of the client arrives.
func (b *binding) RoundTrip(req *http.Request) (*http.Response, error) {
	h, first := b.hook, redirect.First(req)
	chain, err := b.chain()
	switch {
	case urls.IsWeb(req.URL):
		if err == nil && req.Context().Value(insideKey{h}) != nil {
			return chain.Transport.RoundTrip(req)
		}
	case h.guard.Load() != nil && urls.IsWeb(first.URL):
		skip := &fetch.Skip{URL: safetext.URL(req.URL), Reason: fetch.ReasonPrivateAddress, Evidence: "a redirect leaves the web"}
		h.ReportSkip(req.URL, skip)
		err = h.Settings().Publish(skip)
	default:
		return b.ownTransport().RoundTrip(req)
	}
	if err := h.reentry.stopInTransport(req); err != nil {
		attempt.Abandon(req)
		return nil, err
	}

	v := h.visits.byFirstHop(first)
	if v != nil && v.standIn == nil && req == first {
		h.counter.queue(v.id)
	}
	if isCollysRobotsCheck(first) && err == nil {
		return chain.Unchecked(chain.WithoutJarCookies(req))
	}
	returned := false
	defer func() {
		if !returned {
			h.panicked(first, v)
		}
	}()
	var resp *http.Response
	switch {
	case err != nil:
		attempt.Abandon(req)
	case v != nil && v.standIn != nil:
		resp, err = v.standIn.sendHop(req, func() (*http.Response, error) { return h.sendPage(chain, req, v) })
	default:
		resp, err = h.sendPage(chain, req, v)
	}
	returned = true
	if err == nil && redirect.Is(resp) {
		return resp, nil
	}
	h.lastHop(first, v, resp, err)
	if err == nil && v != nil {
		resp.Body = &visitBody{ReadCloser: resp.Body, hook: h, visit: v, resp: resp}
	}
	return resp, err
}

// sendPage sends one hop. Without a visit it is a plain clone's, whose settings we cannot see.
func (h *Hook) sendPage(chain fetch.Chain, req *http.Request, v *visit) (*http.Response, error) {
	options := fetch.PageOptions{ReadsErrorPages: true}
	if v != nil {
		options, chain.Transport = v.options, proxyReporter{v.request, chain.Transport}
	}
	page, err := h.fetchPage(chain, chain.WithoutJarCookies(req), options, v)
	if err != nil {
		return nil, err
	}
	page.Request = req
	if req.Method != http.MethodHead {
		mendGzip(page.Response)
	}
	if v != nil {
		v.signals = page.Signals
	}
	if v != nil && v.cached && page.RobotsAllowed && page.Header != nil {
		page.Header.Set(robotsCheckedHeader, "1")
	}
	return page.Response, nil
}

// isCollysRobotsCheck reports whether req comes from Colly's own check, if the user has it on.
func isCollysRobotsCheck(req *http.Request) bool {
	return req.URL.Path == "/robots.txt" && !isCollysPage(req)
}

func isCollysPage(req *http.Request) bool { return req.Context().Value(colly.CheckRevisitKey) != nil }
