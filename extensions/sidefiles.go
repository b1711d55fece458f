package extensions

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/limits"
)

const maxSideRedirects = 10

// sideFiles fetches what is not a page: robots.txt, sitemaps and tdmrep.json. They
// keep the host's pace, but are neither counted nor checked for opt-outs.
type sideFiles struct {
	rules
	// underRobots is false for robots.txt itself.
	underRobots bool
}

func (s sideFiles) RoundTrip(req *http.Request) (*http.Response, error) {
	if !urls.IsWeb(req.URL) {
		closeBody(req)
		return nil, urls.ErrNotWeb
	}
	if !s.underRobots {
		// The robots client makes its own retries, and others wait for its answer.
		return s.send(req.WithContext(limits.WithPatience(req.Context(), -1)), 0)
	}
	var verdict robots.Verdict
	if s.set.obeysRobots() {
		verdict = s.robotsVerdict(req)
		if err := s.obey(req, verdict); err != nil {
			closeBody(req)
			return nil, err
		}
	}
	resp, err := s.send(req, verdict.CrawlDelay)
	if skip := refusedAddress(req, err); skip != nil {
		return nil, skip
	}
	return resp, err
}

// forSideFile returns the request whose headers a side file's request may copy.
// Those that a redirect carried to another origin are not among them.
func forSideFile(req *http.Request) *http.Request {
	if req.Response == nil || urls.Origin(firstHop(req).URL) == urls.Origin(req.URL) {
		return req
	}
	bare := *req
	bare.Header = onlyUserAgent(req.Header)
	return &bare
}

func onlyUserAgent(h http.Header) http.Header {
	return http.Header{"User-Agent": {h.Get("User-Agent")}}
}

func (cr *Crawl) rulesFor(c *colly.Collector) (rules, *binding, error) {
	slot, err := clientSlotOf(c)
	if err != nil {
		return rules{}, nil, err
	}
	if crawlOf(c, slot) != cr {
		return rules{}, nil, errors.New("extensions: the collector is not attached to this Crawl")
	}
	b, set := cr.bind(slot), cr.settings.Load()
	sender, err := b.sender(set)
	return rules{cr, set, sender, unparked(b.client.Timeout)}, b, err
}

// politeRulesFor is rulesFor with robots.txt and the pace on, whichever plugins are.
func (cr *Crawl) politeRulesFor(c *colly.Collector) (rules, *binding, error) {
	r, b, err := cr.rulesFor(c)
	if err == nil && (!r.set.has(pluginRobots) || !r.set.has(pluginRateLimit)) {
		polite := *r.set
		polite.plugins |= pluginRobots | pluginRateLimit
		r.set = &polite
	}
	return r, b, err
}

// Client returns a client for files that are not pages, such as sitemaps. It obeys
// robots.txt and the pace, and uses c's present transport, timeout and cookies. Its
// requests are not counted or checked for opt-outs. They carry only the headers that
// the caller sets, and only User-Agent once a redirect has left the origin.
func (cr *Crawl) Client(c *colly.Collector) (*http.Client, error) {
	r, b, err := cr.politeRulesFor(c)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: sideFiles{r, true}, Jar: b.client.Jar, CheckRedirect: checkSideRedirect}, nil
}

func checkSideRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxSideRedirects {
		return errors.New("more than 10 redirects")
	}
	for _, earlier := range via {
		if urls.Origin(earlier.URL) != urls.Origin(req.URL) {
			req.Header = onlyUserAgent(req.Header)
		}
	}
	return nil
}

// CheckRobots says what robots.txt makes of req, which is not sent. The file is
// fetched through c if it is not known yet, and its Crawl-delay is applied. When
// robots.txt is ignored, nothing is fetched and every URL is allowed.
func (cr *Crawl) CheckRobots(c *colly.Collector, req *http.Request) robots.Verdict {
	r, _, err := cr.politeRulesFor(c)
	if err != nil {
		return robots.Verdict{Err: err}
	}
	if r.set.ignoreRobots {
		return robots.Verdict{Decision: robots.Allowed, Note: "robots.txt is ignored."}
	}
	req = req.Clone(req.Context())
	if req.Header == nil {
		req.Header = http.Header{}
	}
	req.Header.Set("User-Agent", cmp.Or(req.Header.Get("User-Agent"), c.UserAgent))
	return r.robotsVerdict(req)
}
