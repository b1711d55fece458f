package fetch

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// Chain sends requests through one transport, under a Crawl's rules.
type Chain struct {
	*Crawl
	// Transport is the caller's own, and Timeout the limit for each attempt on it.
	Transport http.RoundTripper
	Timeout   time.Duration
	// Jar, if set, gives each attempt its cookies as it leaves, and takes those of each answer.
	Jar http.CookieJar
	set *Settings
}

// Chain returns a chain with the settings of the moment.
func (c *Crawl) Chain(transport http.RoundTripper, timeout time.Duration) Chain {
	return Chain{Crawl: c, Transport: transport, Timeout: timeout, set: c.Settings()}
}

// PageOptions say how much of a page its reader will see.
type PageOptions struct {
	// ScanLimit is how many bytes are searched for meta tags. With 0 it is the page size limit.
	ScanLimit int64
	// ReadsErrorPages has those checked for opt-outs too. Otherwise they are failures, not skips.
	ReadsErrorPages bool
	// FollowsNoindex has a page that only noindex skips returned for its links, with Page.Noindex set.
	FollowsNoindex bool
	// Fresh, if set, is judged in place of an answer, and nothing is sent.
	Fresh *http.Response
}

// Page is a response that the rules let through. The caller closes its body.
type Page struct {
	*http.Response
	Signals optout.Signals
	// RobotsAllowed is set if robots.txt was read, and allows the page.
	RobotsAllowed bool
	// Noindex is set if the page is skipped, and nothing but its links may be used.
	Noindex *Skip
}

const maxRestarts = 2

// Page sends one hop of a request for a page.
func (c Chain) Page(req *http.Request, opts PageOptions) (Page, error) {
	page, err := c.page(req, opts)
	// Nothing of the page has been handed over yet, so after these it can start again.
	for range maxRestarts {
		if !errors.Is(err, errRobotsExpired) && !errors.Is(err, retry.ErrBodyChanged) {
			break
		}
		if again, rewindErr := attempt.Rewound(req); rewindErr == nil {
			page, err = c.page(again, opts)
		}
	}
	if skip, ok := err.(*Skip); ok { //nolint:errorlint // A wrapped one concerns another request.
		c.ReportSkip(req.URL, skip)
	} else if page.Noindex != nil {
		c.ReportSkip(req.URL, page.Noindex)
	}
	return page, c.publish(err)
}

func (c Chain) page(req *http.Request, opts PageOptions) (Page, error) {
	var skipped atomic.Bool
	marked := c.mark(req, retry.Marks{OnlyReads: true, Skipped: &skipped})
	verdict, err := c.checkRobots(marked, c.statesPurpose())
	var site optout.Site
	if err == nil {
		site, err = c.checkSiteSignals(marked, verdict)
	}
	if err != nil {
		attempt.Abandon(req)
		return Page{}, err
	}

	resp := opts.Fresh
	if resp == nil {
		resp, err = c.send(marked, verdict.CrawlDelay, c.recheckRobots(req))
	}
	if err != nil {
		return Page{}, orRefusedAddress(req, err)
	}
	resp.Request = req
	delivered := false
	defer func() {
		if !delivered { // also after a panic in one of the user's hooks
			skipped.Store(true)
			_ = resp.Body.Close()
		}
	}()

	if c.set.MaxPageSize > 0 { // also for a redirect, whose body is read if it is not followed
		c.limitPage(req, resp)
	}
	if redirect.Is(resp) {
		delivered = true
		return Page{Response: resp}, nil
	}

	page := Page{Response: resp, RobotsAllowed: verdict.Decision == robots.Allowed && verdict.Err == nil}
	if c.set.Has(OptOuts) && (resp.StatusCode < http.StatusMultipleChoices || opts.ReadsErrorPages) {
		scanLimit := cmp.Or(opts.ScanLimit, c.set.MaxPageSize)
		page.Signals, err = c.checkOptOuts(resp, site, scanLimit)
		if err != nil && opts.FollowsNoindex {
			page.Noindex = c.onlyNoindex(err, resp, site, scanLimit)
		}
		if page.Noindex != nil {
			page.Signals = page.Noindex.Signals
			skipped.Store(true)
		} else if err != nil {
			return Page{}, err
		}
	}
	delivered = true
	return page, nil
}

// Unchecked sends a request in its host's turn, and applies no other rule.
func (c Chain) Unchecked(req *http.Request) (*http.Response, error) {
	return c.send(c.mark(req, retry.Marks{}), 0, nil)
}

// mark returns req with these marks, and with those that follow from its queue and the settings.
func (c Chain) mark(req *http.Request, marks retry.Marks) *http.Request {
	marks.Queued, marks.NoLogin = retry.QueuedIn(req.Context()), c.set.CannotLogIn
	marks.RobotsPatience = !c.set.NeverWaits && c.Limiter.WaitsOutOutages() && !c.set.FailOpen && c.set.ObeysRobots()
	return req.WithContext(retry.WithMarks(req.Context(), marks))
}

// send gives a marked request to the transport, in its host's turn if the host is paced.
func (c Chain) send(req *http.Request, crawlDelay time.Duration, stillAllowed func() error) (resp *http.Response, err error) {
	last := wire{c, stillAllowed}
	if c.set.Has(Pace) || crawlDelay > 0 || retry.QueuedIn(req.Context()) != nil {
		resp, err = (&limits.Transport{Limiter: c.Limiter, Base: last, Timeout: c.Timeout}).RoundTrip(req)
	} else {
		resp, err = attempt.Start(req.Context(), c.Timeout, func() {}).Send(last, req)
	}
	if err != nil {
		return nil, err
	}
	resp.Request = req
	if redirect.Is(resp) {
		redirect.MendLocation(resp, req.URL)
	}
	return resp, nil
}

// ReportSkip logs a skip and tells the user's hooks.
func (c *Crawl) ReportSkip(u *url.URL, skip *Skip) {
	c.Warn("skip", urls.Host(u), skip.Reason).Str("url", skip.URL).Msg("skipped: " + skip.Evidence)
	for _, hook := range c.Settings().OnSkip {
		hook(skip)
	}
}

func (c Chain) publish(err error) error {
	if err == nil || c.set.Publish == nil {
		return err
	}
	return c.set.Publish(err)
}
