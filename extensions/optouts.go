package extensions

import (
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// Signals returns what the site said about reuse of a page that was not skipped,
// such as nofollow. Call it from OnResponse, OnHTML or OnXML of an attached collector.
func (cr *Crawl) Signals(r *colly.Response) optout.Signals {
	if v := cr.visits.byRequest(r.Request); v != nil {
		return v.signals
	}
	return nil
}

// identified is a user agent and the name in it.
type identified struct {
	userAgent string
	agents    []string
}

// agentsFor returns the names that a request goes by.
func (r rules) agentsFor(req *http.Request) []string {
	if len(r.set.agents) > 0 {
		return r.set.agents
	}
	last := r.lastAgent.Load()
	if userAgent := req.UserAgent(); last == nil || last.userAgent != userAgent {
		last = &identified{userAgent, []string{robots.ProductToken(userAgent)}}
		r.lastAgent.Store(last)
	}
	return last.agents
}

func (r rules) policyFor(req *http.Request) optout.Policy {
	policy := r.set.optOut
	policy.Agents = r.agentsFor(req)
	return policy
}

func siteOf(req *http.Request, verdict robots.Verdict) optout.Site {
	return optout.Site{Path: req.URL.RequestURI(), ContentSignals: verdict.ContentSignals, ContentUsage: verdict.ContentUsage}
}

func (r rules) checkOptOuts(req *http.Request, resp *http.Response, site optout.Site, v *visit) error {
	scanLimit := r.set.maxPageSize
	if v != nil {
		scanLimit = v.scanLimit
	}
	signals, err := r.policyFor(req).Response(site, resp, scanLimit)
	if err != nil {
		return err
	}
	if err := r.skipFor(req, signals); err != nil {
		return err
	}
	if v != nil {
		v.signals = signals
	}
	r.reportSignals(r.set, req.URL, signals)
	return nil
}

// skipFor returns the skip that the signals call for, if any.
func (r rules) skipFor(req *http.Request, signals optout.Signals) error {
	if signal, skips := signals.Skip(); skips && !r.set.observeOnly {
		return &SkipError{URL: safetext.URL(req.URL), Reason: signal.Name, Evidence: signal.String(), Signals: signals}
	}
	return nil
}

func (cr *Crawl) reportSignals(set *settings, u *url.URL, signals optout.Signals) {
	if len(signals) == 0 {
		return
	}
	if signal, wouldSkip := signals.Skip(); wouldSkip {
		cr.tracker.Observe(signal.Name)
		cr.once.Event(&set.log, "would-skip", urls.Host(u), signal.Name).Str("url", safetext.URL(u)).Msg("would skip: " + signal.String())
	}
	for _, hook := range set.onSignals {
		hook(safetext.URL(u), signals)
	}
}

// siteTDMRep fails only if the page's own request could not go on either.
func (r rules) siteTDMRep(req *http.Request) (*optout.TDMRep, error) {
	if !r.set.optOut.NeedsTDMRep() {
		return nil, nil
	}
	file, err := r.tdmRep.For(forSideFile(req), tdmRepFiles{sideFiles{r, true}})
	if req.Context().Err() != nil {
		return nil, req.Context().Err()
	}
	if paced, ok := errors.AsType[*limits.Error](err); ok && paced.Deferred() {
		return nil, paced
	}
	if err != nil {
		r.once.Event(&r.set.log, "tdmrep", urls.Host(req.URL), "").Msg(err.Error())
	}
	return file, nil
}

// tdmRepFiles gives a throttled tdmrep.json its retries where the limiter makes
// none, by putting the page off. Taken for missing, it would reserve nothing.
type tdmRepFiles struct{ sideFiles }

func (t tdmRepFiles) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.sideFiles.RoundTrip(req)
	if paced, ok := errors.AsType[*limits.Error](err); ok && errors.Is(err, limits.ErrThrottled) {
		attempts, _ := t.tdmRepAttempts.LoadOrStore(urls.Origin(req.URL), new(atomic.Int64))
		if attempts.(*atomic.Int64).Add(int64(paced.Attempts)) <= limits.DefaultRetries {
			return nil, &limits.Error{Reason: limits.ErrDeferred, Host: paced.Host, RetryAt: paced.RetryAt}
		}
		t.tdmRepAttempts.Delete(urls.Origin(req.URL))
	}
	return resp, err
}
