package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// obeyRobots stops a request that robots.txt refuses. If that is not obeyed, the file is still read for a page's opt-outs.
func obeyRobots(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if h.set.ObeysRobots() || h.audience == pages && h.statesPurpose() {
		h.verdict, h.checked = h.robotsVerdict(req), time.Now()
	}
	if !h.set.ObeysRobots() {
		h.verdict.CrawlDelay = 0
	}
	if err := h.obey(req, h.verdict); err != nil {
		attempt.Abandon(req)
		return nil, err
	}
	h.RobotsAllowed = h.verdict.Decision == robots.Allowed && h.verdict.Err == nil
	return next.RoundTrip(req)
}

// obey turns a verdict into the error that stops req, if any.
func (c Chain) obey(req *http.Request, verdict robots.Verdict) (err error) {
	switch {
	case !c.set.ObeysRobots(), verdict.Decision == robots.Allowed:
	case c.isExempt(req):
		c.Warn("robots-exempt", urls.Host(req.URL), "").Str("url", safetext.URL(req.URL)).
			Msg("sending a request that robots.txt does not allow, because the program exempts it")
	case verdict.Decision == robots.Refused:
		evidence := fmt.Sprintf("robots.txt line %d: %s", verdict.Line, verdict.Rule)
		err = &Skip{URL: safetext.URL(req.URL), Reason: ReasonRobots, Evidence: evidence}
	case req.Context().Err() != nil:
		err = req.Context().Err()
	default:
		err = orRefusedAddress(req, &RobotsError{Err: verdict.Err, RetryAt: verdict.RetryAt})
	}
	return err
}

// isExempt covers a redirect of an exempt request too, within its origin.
func (c Chain) isExempt(req *http.Request) bool {
	picks, first := c.set.RobotsExempt, redirect.First(req)
	return picks != nil && (picks(req) || first != req && urls.Origin(first.URL) == urls.Origin(req.URL) && picks(first))
}

// errRobotsExpired sends a request back to the start of the chain.
var errRobotsExpired = errors.New("robots.txt expired while the request waited for its turn")

// A verdict is as good as a new one for this long.
const verdictLifetime = time.Minute

// recheckRobots looks again when a request leaves. In a long line that can be hours after
// its verdict, and robots.txt may have expired or been read again meanwhile.
func recheckRobots(h *hop, req *http.Request, next rest) (_ *http.Response, err error) {
	if age := time.Since(h.checked); h.set.ObeysRobots() && age >= verdictLifetime {
		switch verdict, known := h.robotsClient(req).Cached(req); {
		case !known && age > time.Hour: // not for a file that was merely due, which could repeat
			err = errRobotsExpired
		case verdict.Decision == robots.Refused:
			err = h.obey(req, verdict)
		}
	}
	if err != nil {
		attempt.Abandon(req)
		return nil, err
	}
	return next.RoundTrip(req)
}

// Verdict says what robots.txt makes of req, whichever rules are on. The file is
// fetched if it is not known yet, and its Crawl-delay is applied.
func (c Chain) Verdict(req *http.Request) robots.Verdict {
	if c.set.IgnoreRobots {
		return robots.Verdict{Decision: robots.Allowed, Note: "robots.txt is ignored."}
	}
	c = c.with(Robots | Pace)
	return c.robotsVerdict(c.mark(req, retry.Marks{}))
}

func (c Chain) robotsVerdict(req *http.Request) robots.Verdict {
	client := c.robotsClient(req)
	verdict, known := client.Cached(req)
	if !known {
		verdict = client.CheckRequest(sideRequest(req))
	}
	if errors.Is(verdict.Err, ErrShutDown) {
		cancelForShutdown(req.Context())
	}
	host := urls.Host(req.URL)
	if verdict.Err != nil && req.Context().Err() == nil && retry.Deferral(verdict.Err) == nil && !refusesOwnAddress(req, verdict.Err) {
		c.Warn("robots-unreachable", host, "").Bool("fail_open", c.set.FailOpen).Msg(verdict.Err.Error())
	}
	if verdict.Truncated {
		c.Warn("limit", host, "robots.txt").Msg("robots.txt is over 512 KiB; the rest is ignored")
	}
	if c.set.ObeysRobots() && verdict.Err == nil {
		c.applyCrawlDelay(host, verdict.CrawlDelay)
	}
	return verdict
}

func (c Chain) applyCrawlDelay(host string, delay time.Duration) {
	if delay > 0 && delay > c.Limiter.Status(host).CrawlDelay {
		c.Note("crawl-delay", host, "").Float64("asked_s", delay.Seconds()).Msg("robots.txt asks for a Crawl-delay")
		if !c.set.Has(Pace) && c.Limiter.Status(host).Due.IsZero() {
			c.Limiter.Restore(limits.HostStatus{Host: host}) // the limiter has not seen the request for robots.txt
		}
	}
	c.Limiter.SetCrawlDelay(host, delay)
}

func (c Chain) robotsClient(req *http.Request) *robots.Client {
	return &robots.Client{Transport: sideFiles{c, retry.Robots}, Agents: c.agentsFor(req.UserAgent()), FailOpen: c.set.FailOpen, Cache: c.robots}
}

// agentsFor returns the names that a request goes by.
func (c Chain) agentsFor(userAgent string) []string {
	if len(c.set.Agents) > 0 {
		return c.set.Agents
	}
	return []string{robots.ProductToken(userAgent)}
}
