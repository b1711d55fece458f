package fetch

import (
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// watchAttempt notes what only an attempt knows: how to end its turn, and whether the caller's
// transport has followed redirects by itself, as one does that has an http.Client inside.
func watchAttempt(h *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	h.EndTurn, h.Landed = func() { attempt.EndTurn(req.Context()) }, nil
	if err == nil && resp != nil && resp.Request != nil && resp.Request.Response != nil && resp.Request.Response != req.Response {
		h.Landed = resp.Request
	}
	return resp, err
}

// obeyHiddenRedirects judges the place where such redirects ended. It is too late to keep the
// request from being sent, but not to withhold the page.
func obeyHiddenRedirects(h *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	if err != nil || h.Landed == nil {
		return resp, err
	}
	h.Warn("hidden-redirect", "", "").Str("url", safetext.URL(req.URL)).
		Msg("the collector's transport follows redirects itself, so they are not paced, and robots.txt is asked only afterwards; let it return them")
	h.EndTurn() // the target's robots.txt may need it
	landed := req.WithContext(req.Context())
	landed.URL, landed.Host, landed.Method, landed.Response, landed.Body = h.Landed.URL, h.Landed.Host, h.Landed.Method, h.Landed.Response, nil
	answered := func(*hop, *http.Request, rest) (*http.Response, error) { return resp, nil }
	if _, err := (rest{h, []stepFor{{obeyRobots, all}, {obeySiteSignals, all}, {answered, all}}}).RoundTrip(landed); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}
