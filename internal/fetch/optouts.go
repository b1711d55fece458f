package fetch

import (
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

func (c Chain) statesPurpose() bool { return c.set.Has(OptOuts) && len(c.set.OptOut.Purposes) > 0 }

func (c Chain) policyFor(req *http.Request) optout.Policy {
	policy := c.set.OptOut
	policy.Agents = c.agentsFor(req)
	return policy
}

// SiteOf returns what robots.txt says about reuse of the page at u.
func SiteOf(u *url.URL, verdict robots.Verdict) optout.Site {
	return optout.Site{Path: u.RequestURI(), ContentSignals: verdict.ContentSignals, ContentUsage: verdict.ContentUsage}
}

// checkSiteSignals applies what the site's own files say about reuse, before the page is requested.
func (c Chain) checkSiteSignals(req *http.Request, verdict robots.Verdict) (site optout.Site, err error) {
	site = SiteOf(req.URL, verdict)
	if !c.statesPurpose() {
		return site, nil
	}
	if err := c.skipFor(req.URL, c.set.OptOut.BeforeRequest(site)); err != nil {
		return site, err
	}
	site.TDMRep, err = c.siteTDMRep(req)
	return site, err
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

func (c Chain) checkOptOuts(resp *http.Response, site optout.Site, scanLimit int64) (optout.Signals, error) {
	signals, err := c.policyFor(resp.Request).Response(site, resp, scanLimit)
	if err == nil {
		err = c.skipFor(resp.Request.URL, signals)
	}
	if err != nil {
		return nil, err
	}
	c.ReportSignals(resp.Request.URL, signals)
	return signals, nil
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
		site := SiteOf(req.URL, verdict)
		site.TDMRep, _ = c.siteTDMRep(req)
		signals = c.policyFor(req).Page(site, header, body)
	}
	refused := c.set.ObeysRobots() && verdict.Decision == robots.Refused
	return signals, !refused && c.skipFor(req.URL, signals) == nil
}
