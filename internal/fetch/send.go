package fetch

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

const maxRestarts = 2

func reportSkip(h *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	if skip, ok := cmp.Or(err, h.Noindex).(*Skip); ok { //nolint:errorlint // A wrapped one concerns another request.
		h.ReportSkip(req.URL, skip)
	}
	h.Noindex = h.set.Publish(h.Noindex)
	return resp, err
}

// ReportSkip logs a skip and tells the user's hooks.
func (c *Crawl) ReportSkip(u *url.URL, skip *Skip) {
	c.Warn("skip", urls.Host(u), skip.Reason).Str("url", skip.URL).Msg("skipped: " + skip.Evidence)
	for _, hook := range c.Settings().OnSkip {
		hook(skip)
	}
}

// startOver sends a request down the steps again if what they found is out of date. Nothing of the page has been handed over yet.
func startOver(_ *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	for n := 0; n < maxRestarts && (errors.Is(err, errRobotsExpired) || errors.Is(err, retry.ErrBodyChanged)); n++ {
		if again, rewindErr := attempt.Rewound(req); rewindErr == nil {
			resp, err = next.RoundTrip(again)
		}
	}
	return resp, err
}

func mendLocation(_ *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	if err == nil && redirect.Is(resp) {
		redirect.MendLocation(resp, req.URL)
	}
	return resp, err
}

// takeTurn waits for the host's turn, and leaves it to package limits to judge the answer and try again.
func takeTurn(h *hop, req *http.Request, next rest) (resp *http.Response, err error) {
	if h.set.Has(Pace) || h.verdict.CrawlDelay > 0 {
		resp, err = (&limits.Transport{Limiter: h.Limiter, Base: next, Timeout: h.Timeout}).RoundTrip(req)
	} else {
		resp, err = attempt.Start(req.Context(), h.Timeout, func() {}).Send(next, req)
	}
	if err != nil && h.audience != robotsTxt {
		err = orRefusedAddress(req, err)
	}
	return resp, err
}

func askForGzip(_ *hop, req *http.Request, next rest) (*http.Response, error) {
	return inflate.Transport{Base: next}.RoundTrip(req)
}

// send gives the request to the caller's own transport.
func send(h *hop, req *http.Request, _ rest) (*http.Response, error) {
	agent := req.UserAgent()
	resp, err := h.Transport.RoundTrip(req)
	if req.UserAgent() != agent {
		h.renamed = req.UserAgent()
	}
	return resp, err
}
