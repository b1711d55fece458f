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
	if v != nil && v.job == nil && req == first {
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
	case v != nil && v.job != nil:
		resp, err = v.job.sendHop(chain, req, v)
	default:
		resp, err = sendPage(chain, req, v)
	}
	returned = true
	if err == nil && redirect.Is(resp) {
		return resp, nil
	}
	h.lastHop(first, v, resp, err)
	if err == nil && v != nil {
		v.body = &pageBody{ReadCloser: resp.Body, hook: h, visit: v, isError: resp.StatusCode/100 != 2}
		resp.Body = v.body
	}
	return resp, err
}

// sendPage sends one hop. Without a visit it is a plain clone's, whose settings we cannot see.
func sendPage(chain fetch.Chain, req *http.Request, v *visit) (*http.Response, error) {
	options := fetch.PageOptions{ReadsErrorPages: true}
	if v != nil {
		options, chain.Transport = v.options, proxyReporter{v.request, chain.Transport}
	}
	resp, findings, err := chain.Page(chain.WithoutJarCookies(req), options)
	if err != nil {
		return nil, err
	}
	resp.Request = req
	if req.Method != http.MethodHead {
		mendGzip(resp)
	}
	if v != nil {
		v.Findings = findings
	}
	if v != nil && v.cached && findings.RobotsAllowed && resp.Header != nil {
		resp.Header.Set(robotsCheckedHeader, "1")
	}
	return resp, nil
}

// isCollysRobotsCheck reports whether req comes from Colly's own check, if the user has it on.
func isCollysRobotsCheck(req *http.Request) bool {
	return req.URL.Path == "/robots.txt" && !isCollysPage(req)
}

func isCollysPage(req *http.Request) bool { return req.Context().Value(colly.CheckRevisitKey) != nil }
