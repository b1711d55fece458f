package polite

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/retry"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// checkRobots returns the error that stops req, if robots.txt has one. When that
// is not obeyed, the file is still read if wanted is set.
func (c Chain) checkRobots(req *http.Request, wanted bool) (verdict robots.Verdict, err error) {
	if c.set.ObeysRobots() || wanted {
		verdict = c.robotsVerdict(req)
	}
	if later, ok := errors.AsType[*retry.Later](verdict.Err); ok {
		return verdict, later
	}
	switch {
	case !c.set.ObeysRobots():
		verdict.CrawlDelay = 0
	case verdict.Decision == robots.Allowed:
	case verdict.Decision == robots.Refused:
		evidence := fmt.Sprintf("robots.txt line %d: %s", verdict.Line, verdict.Rule)
		err = &Skip{URL: safetext.URL(req.URL), Reason: ReasonRobots, Evidence: evidence}
	case req.Context().Err() != nil:
		err = req.Context().Err()
	default:
		err = orRefusedAddress(req, &RobotsError{Err: verdict.Err, RetryAt: verdict.RetryAt})
	}
	return verdict, err
}

// Verdict says what robots.txt makes of req, whichever steps are on. The file is
// fetched if it is not known yet, and its Crawl-delay is applied.
func (c Chain) Verdict(req *http.Request) robots.Verdict {
	if c.set.IgnoreRobots {
		return robots.Verdict{Decision: robots.Allowed, Note: "robots.txt is ignored."}
	}
	return c.forSideFiles().robotsVerdict(req)
}

func (c Chain) robotsVerdict(req *http.Request) robots.Verdict {
	verdict := c.robotsClient(req).CheckRequest(sideRequest(req))
	host := urls.Host(req.URL)
	_, later := errors.AsType[*retry.Later](verdict.Err)
	if verdict.Err != nil && !later && req.Context().Err() == nil && !refusesOwnAddress(req, verdict.Err) {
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
	return &robots.Client{Transport: sideFiles{c, retry.Robots}, Agents: c.agentsFor(req), FailOpen: c.set.FailOpen, Cache: c.robots}
}

// agentsFor returns the names that a request goes by.
func (c Chain) agentsFor(req *http.Request) []string {
	if len(c.set.Agents) > 0 {
		return c.set.Agents
	}
	return []string{robots.ProductToken(req.UserAgent())}
}
