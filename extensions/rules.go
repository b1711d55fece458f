package extensions

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/guard"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// rules is the way of one request: robots.txt, the host's turn, the user's own
// transport, and the opt-out check.
type rules struct {
	*Crawl
	set     *settings
	sender  http.RoundTripper
	timeout time.Duration
}

// page sends one hop of a collector's request, unless it is blocked already.
func (r rules) page(req *http.Request, blocked error) (resp *http.Response, err error) {
	if err := r.retries.stopInTransport(req); err != nil {
		closeBody(req)
		return nil, err
	}
	first := firstHop(req)
	v := r.visits.arrive(first.URL)
	switch {
	case blocked != nil:
		closeBody(req)
		err = blocked
	case isCollysRobotsCheck(first):
		return r.send(req, 0)
	default:
		resp, err = r.fetch(req, v)
	}
	if skip, ok := err.(*SkipError); ok { //nolint:errorlint // A wrapped one concerns another request.
		r.reportSkip(req, skip)
	}
	if err != nil || !isRedirect(resp) {
		r.lastHop(first, v, resp, err)
	} else if v != nil {
		r.visits.expect(v)
	}
	return resp, err
}

func (r rules) fetch(req *http.Request, v *visit) (*http.Response, error) {
	site, verdict, err := r.permit(req)
	if err != nil {
		closeBody(req)
		return nil, err
	}
	if v != nil {
		v.sender = proxyReporter{v.request, r.sender}
		r.sender = &v.sender
	}
	resp, err := r.send(req, verdict.CrawlDelay)
	if skip := refusedAddress(req, err); skip != nil {
		return nil, skip
	}
	if err != nil {
		return nil, err
	}
	if r.set.maxPageSize > 0 { // also for a redirect, whose body Colly reads if it is not followed
		r.limitPage(req, resp)
	}
	if isRedirect(resp) {
		return resp, nil
	}
	if v != nil && v.cached && verdict.Decision == robots.Allowed && verdict.Err == nil && resp.Header != nil {
		resp.Header.Set(robotsCheckedHeader, "1")
	}
	// An error page is a failure rather than a skip, unless Colly would parse it.
	if r.set.has(pluginNoAI) && (resp.StatusCode < 300 || v == nil || v.parsesErrors) {
		if err := r.checkOptOuts(req, resp, site, v); err != nil {
			_ = resp.Body.Close()
			return nil, err
		}
	}
	return resp, nil
}

// permit applies all that a site's own files say, before the page is requested.
func (r rules) permit(req *http.Request) (site optout.Site, verdict robots.Verdict, err error) {
	judging := r.set.has(pluginNoAI)
	statesPurpose := judging && len(r.set.optOut.Purposes) > 0
	if r.set.obeysRobots() || statesPurpose {
		verdict = r.robotsVerdict(req)
	}
	if !r.set.obeysRobots() {
		verdict.CrawlDelay = 0
	} else if err := r.obey(req, verdict); err != nil {
		return site, verdict, err
	}
	if !judging {
		return site, verdict, nil
	}
	site = siteOf(req, verdict)
	if statesPurpose {
		if err := r.skipFor(req, r.set.optOut.BeforeRequest(site)); err != nil {
			return site, verdict, err
		}
		site.TDMRep, err = r.siteTDMRep(req)
	}
	return site, verdict, err
}

// robotsClient has no transport, which most checks can do without.
func (r rules) robotsClient(req *http.Request) *robots.Client {
	return &robots.Client{Agents: r.agentsFor(req), FailOpen: r.set.failOpen, Cache: r.robots}
}

func (r rules) robotsVerdict(req *http.Request) robots.Verdict {
	// CheckRequest looks in the cache too, but giving it a transport allocates.
	client := r.robotsClient(req)
	verdict, known := client.Cached(req)
	if !known || req.Context().Err() != nil {
		client.Transport = sideFiles{r, false}
		verdict = client.CheckRequest(forSideFile(req))
	}
	host := urls.Host(req.URL)
	if verdict.Err != nil && req.Context().Err() == nil && refusedAddress(req, verdict.Err) == nil {
		r.once.Event(&r.set.log, "robots-unreachable", host, "").Bool("fail_open", r.set.failOpen).Msg(verdict.Err.Error())
	}
	if verdict.Truncated {
		r.once.Event(&r.set.log, "limit", host, "robots.txt").Msg("robots.txt is over 512 KiB; the rest is ignored")
	}
	if r.set.obeysRobots() && verdict.Err == nil {
		if verdict.CrawlDelay > 0 && verdict.CrawlDelay > r.limiter.Status(host).CrawlDelay {
			r.once.Note(&r.set.log, "crawl-delay", host, "").Float64("asked_s", verdict.CrawlDelay.Seconds()).
				Msg("robots.txt asks for a Crawl-delay")
			if !r.set.has(pluginRateLimit) && r.limiter.Status(host).Due.IsZero() {
				r.limiter.Restore(limits.HostStatus{Host: host}) // the limiter has not seen the request for robots.txt
			}
		}
		r.limiter.SetCrawlDelay(host, verdict.CrawlDelay)
	}
	return verdict
}

// obey turns a verdict into the error that stops the request, if any.
func (r rules) obey(req *http.Request, verdict robots.Verdict) error {
	switch {
	case verdict.Decision == robots.Allowed:
		return nil
	case verdict.Decision == robots.Refused:
		evidence := fmt.Sprintf("robots.txt line %d: %s", verdict.Line, verdict.Rule)
		return &SkipError{URL: safetext.URL(req.URL), Reason: ReasonRobots, Evidence: evidence}
	case req.Context().Err() != nil:
		return req.Context().Err()
	}
	if skip := refusedAddress(req, verdict.Err); skip != nil {
		return skip
	}
	return &RobotsError{Err: verdict.Err, RetryAt: verdict.RetryAt}
}

// send gives the request to the user's transport, in its host's turn.
func (r rules) send(req *http.Request, crawlDelay time.Duration) (*http.Response, error) {
	if r.set.has(pluginRateLimit) || crawlDelay > 0 {
		return (&limits.Transport{Limiter: r.limiter, Base: r.sender, Timeout: r.timeout}).RoundTrip(req)
	}
	return sendWithin(r.timeout, r.sender, req)
}

// refusedAddress returns a skip if err is the guard's refusal of req's own host.
func refusedAddress(req *http.Request, err error) *SkipError {
	if refused, ok := errors.AsType[*guard.Error](err); ok && refused.Host == urls.Host(req.URL) {
		return &SkipError{URL: safetext.URL(req.URL), Reason: ReasonPrivateAddress, Evidence: refused.Error()}
	}
	return nil
}

func (r rules) reportSkip(req *http.Request, skip *SkipError) {
	r.once.Event(&r.set.log, "skip", urls.Host(req.URL), skip.Reason).Str("url", skip.URL).Msg("skipped: " + skip.Evidence)
	for _, hook := range r.set.onSkip {
		hook(skip)
	}
}

// isCollysRobotsCheck reports whether req comes from Colly's own check, if the user has it on.
func isCollysRobotsCheck(req *http.Request) bool {
	return req.URL.Path == "/robots.txt" && req.Context().Value(colly.CheckRevisitKey) == nil
}
