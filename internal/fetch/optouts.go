package fetch

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

func (c Chain) statesPurpose() bool { return c.set.Has(OptOuts) && len(c.set.OptOut.Purposes) > 0 }

func (c Chain) policyFor(userAgent string) optout.Policy {
	policy := c.set.OptOut
	policy.Agents = c.agentsFor(userAgent)
	return policy
}

// siteOf returns what robots.txt says about reuse of the page at u.
func siteOf(u *url.URL, verdict robots.Verdict) optout.Site {
	return optout.Site{Path: u.RequestURI(), ContentSignals: verdict.ContentSignals, ContentUsage: verdict.ContentUsage}
}

// obeySiteSignals applies what the site's own files say about reuse, before the page is requested.
func obeySiteSignals(h *hop, req *http.Request, next rest) (_ *http.Response, err error) {
	if h.site = siteOf(req.URL, h.verdict); h.set.Has(OptOuts) {
		if err = h.skipFor(req.URL, h.set.OptOut.BeforeRequest(h.site)); err == nil {
			h.site.TDMRep, err = h.siteTDMRep(req)
		}
	}
	if err != nil {
		attempt.Abandon(req)
		return nil, err
	}
	return next.RoundTrip(req)
}

// siteTDMRep fails only if the page's own request could not go on either.
func (c Chain) siteTDMRep(req *http.Request) (*optout.TDMRep, error) {
	if !c.set.OptOut.NeedsTDMRep() {
		return nil, nil
	}
	file, err := c.tdmRep.For(sideRequest(req), sideFiles{c, retry.TDMRep})
	if req.Context().Err() != nil {
		return nil, req.Context().Err()
	}
	if putOff := retry.Deferral(err); putOff != nil {
		return nil, putOff
	}
	if err != nil {
		c.Warn("tdmrep", urls.Host(req.URL), "").Msg(err.Error())
	}
	return file, nil
}

// obeyOptOuts skips a page whose headers or meta tags opt out. It reads as much of the body as that takes.
func obeyOptOuts(h *hop, req *http.Request, next rest) (_ *http.Response, err error) {
	resp, err := next.RoundTrip(req)
	if err != nil || !h.set.Has(OptOuts) || redirect.Is(resp) || resp.StatusCode >= http.StatusMultipleChoices && !h.ReadsErrorPages {
		return resp, err
	}
	delivered := false
	defer func() {
		if !delivered { // also after a panic in one of the user's hooks
			_ = resp.Body.Close()
		}
	}()
	signals, err := h.signalsOf(resp, req)
	if err != nil {
		return nil, err
	}
	h.Signals = joinSignals(signals, h.Signals) // renderPage may have found some in the shell or the data
	switch skip := h.skipFor(req.URL, h.Signals); {
	case skip == nil:
		h.ReportSignals(req.URL, h.Signals)
	case h.set.NoindexLinks && onlyNoindexSkips(h.Signals):
		h.Noindex = skip
	default:
		return nil, skip
	}
	delivered = true
	return resp, nil
}

func (h *hop) signalsOf(resp *http.Response, req *http.Request) (optout.Signals, error) {
	policy, limit := h.policyFor(cmp.Or(h.renamed, req.UserAgent())), cmp.Or(h.ScanLimit, h.set.MaxPageSize)
	signals, err := policy.Response(h.site, resp, limit)
	if first, skips := signals.Skip(); !skips || first.Source != optout.SourceHeader || !h.set.NoindexLinks || !onlyNoindexSkips(signals) {
		return signals, err
	}
	// A noindex header has settled it, so the meta tags are yet to be read. They may hold an AI opt-out.
	header := resp.Header
	resp.Header = header.Clone()
	resp.Header.Del("X-Robots-Tag")
	more, err := policy.Response(h.site, resp, limit)
	resp.Header = header
	if err != nil {
		return nil, cmp.Or(h.skipFor(req.URL, signals), err)
	}
	return append(signals, slices.DeleteFunc(more, func(s optout.Signal) bool { return slices.Contains(signals, s) })...), nil
}

func onlyNoindexSkips(signals optout.Signals) bool {
	return !slices.ContainsFunc(signals, func(s optout.Signal) bool { return s.Skips && s.Name != optout.NoIndex })
}

// skipFor returns the skip that the signals call for, if any.
func (c Chain) skipFor(u *url.URL, signals optout.Signals) error {
	if signal, skips := signals.Skip(); skips && !c.set.ObserveOnly {
		return &Skip{URL: safetext.URL(u), Reason: signal.Name, Evidence: signal.String(), Signals: signals}
	}
	return nil
}

// ReportSignals counts, logs and hands on the signals of a page that is not skipped.
func (c *Crawl) ReportSignals(u *url.URL, signals optout.Signals) {
	if len(signals) == 0 {
		return
	}
	if signal, wouldSkip := signals.Skip(); wouldSkip {
		c.Tracker.Observe(signal.Name)
		c.Warn("would-skip", urls.Host(u), signal.Name).Str("url", safetext.URL(u)).Msg("would skip: " + signal.String())
	}
	for _, hook := range c.Settings().OnSignals {
		hook(safetext.URL(u), signals)
	}
}

// Stored judges a page that an earlier request left in a cache, and reports whether
// it may be handed over. robots.txt is fetched only for a purpose, or if it did not
// allow the page then. If it cannot be had, the cache works as it did offline.
func (c Chain) Stored(req *http.Request, header http.Header, body []byte, robotsAllowed bool) (signals optout.Signals, ok bool) {
	var verdict robots.Verdict
	req = c.mark(req, retry.Marks{})
	if c.statesPurpose() || c.set.ObeysRobots() && !robotsAllowed {
		verdict = c.robotsVerdict(req)
	} else {
		verdict, _ = c.robotsClient(req).Cached(req)
	}
	if c.set.Has(OptOuts) {
		site := siteOf(req.URL, verdict)
		site.TDMRep, _ = c.siteTDMRep(req)
		signals = c.policyFor(req.UserAgent()).Page(site, header, body)
	}
	refused := c.set.ObeysRobots() && verdict.Decision == robots.Refused
	return signals, !refused && c.skipFor(req.URL, signals) == nil
}
