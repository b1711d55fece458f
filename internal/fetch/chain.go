package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// steps is the way of a request. It goes down the list, and its answer comes back up.
var steps = []stepFor{
	{reportSkip, pages},
	{startOver, pages},
	{keepCopy, pages},
	{obeyRobots, pages | files},
	{obeySiteSignals, pages},
	{obeyOptOuts, pages},
	{askBeforeLongRead, pages},
	{renderPage, pages},
	{obeyHiddenRedirects, pages},
	{limitSize, pages},
	{mendLocation, all},
	{trustCopy, pages},
	{takeTurn, all}, // the rest runs again for each attempt, and for a probe of the host's health
	{awaitBandwidth, all},
	{noteInFlight, all},
	{watchAttempt, pages},
	{watchAddress, files | robotsTxt},
	{recheckRobots, pages},
	{addCookies, all},
	{askForGzip, all},
	{askIfChanged, pages},
	{callOnSend, all},
	{countTraffic, all},
	{blameClient, all},
	{send, all},
}

// stepFor limits a step to some kinds of request.
type stepFor struct {
	run  step
	only audience
}

// A step does its part for a request, and calls next to pass it on. One that does not must close the request's body.
type step func(h *hop, req *http.Request, next rest) (*http.Response, error)

type audience uint8

const (
	pages     audience = 1 << iota
	files              // sitemaps, tdmrep.json, and what a program fetches with Client
	robotsTxt          // which cannot wait for a verdict of its own
	all       = pages | files | robotsTxt
)

// Chain sends requests through one transport, under a Crawl's rules.
type Chain struct {
	*Crawl
	// Transport is the caller's own, and Timeout the limit for each attempt on it.
	Transport http.RoundTripper
	Timeout   time.Duration
	// StallTimeout applies if Timeout is 0, and limits only the time without progress.
	StallTimeout time.Duration
	// Jar, if set, gives each attempt its cookies as it leaves, and takes those of each answer.
	Jar http.CookieJar
	// ClientID is from NewClientID, and the same for all chains of one client.
	ClientID uint64

	set *Settings
}

// Chain returns a chain with the settings of the moment.
func (c *Crawl) Chain(transport http.RoundTripper, timeout time.Duration) Chain {
	set := c.Settings()
	return Chain{Crawl: c, Transport: transport, Timeout: timeout, StallTimeout: set.StallTimeout, set: set}
}

// PageOptions are what the reader of a page tells the steps.
type PageOptions struct {
	// ScanLimit is how many bytes are searched for meta tags. With 0 it is the page size limit.
	ScanLimit int64
	// ReadsErrorPages has those checked for opt-outs too. Otherwise they are failures, not skips.
	ReadsErrorPages bool
	// Sending, if set, is called before each attempt. An error stops the request.
	Sending func() error
	// NeedsNoTurn, if set, is called for a page that is not asked for. A turn that was taken for it would keep its scripts' requests waiting.
	NeedsNoTurn func()
	// Compared, if set, is told how the page compares with its copy. That may be known only once it is read.
	Compared func(revalidate.Change)
	// LongRead, if set, is given the response, with only the first bytes of its body, before much of that is read. An error ends the page.
	LongRead func(*http.Response, Findings) error
}

// Findings are what the steps have learnt of a page that they let through.
type Findings struct {
	Signals optout.Signals
	// RobotsAllowed is set if robots.txt was read, and allows the page.
	RobotsAllowed bool
	// Noindex is set if the page is skipped, and is handed over only for its links.
	Noindex error
	// Landed is the last request, if the caller's transport has followed redirects by itself.
	Landed *http.Request
	// EndTurn lets the host's next request go while the body is still unread. It is nil if nothing was sent.
	EndTurn func()
	// Rendered is set if the body comes from the Renderer.
	Rendered bool
}

// hop is one request on its way through the steps. Each redirect is a hop of its own.
type hop struct {
	Chain
	PageOptions
	Findings
	audience audience
	url      *url.URL
	meter    *meter // of the latest attempt

	verdict robots.Verdict
	checked time.Time // when robots.txt gave the verdict
	site    optout.Site
	copy    comparison
	// renamed is the user agent that the caller's transport gave the request, if it did. Opt-outs go by that name.
	renamed string
	body    *limitedPage // nil without a page size limit
}

// rest is the steps that are left, as a transport.
type rest struct {
	hop   *hop
	steps []stepFor
}

func (r rest) RoundTrip(req *http.Request) (*http.Response, error) {
	for r.steps[0].only&r.hop.audience == 0 {
		r.steps = r.steps[1:]
	}
	return r.steps[0].run(r.hop, req, rest{r.hop, r.steps[1:]})
}

// Wrapped implements inflate.Wrapper.
func (r rest) Wrapped() http.RoundTripper { return r.hop.Transport }

// Paced returns the chain with the pace switched on, whichever plugins are.
func (c Chain) Paced() Chain { return c.with(Pace) }

func (c Chain) with(rules Rules) Chain {
	if c.set.Rules&rules != rules {
		c.set = new(*c.set)
		c.set.Rules |= rules
	}
	return c
}

// Page sends one hop of a request for a page. The caller closes the response's body.
func (c Chain) Page(req *http.Request, opts PageOptions) (*http.Response, Findings, error) {
	h := &hop{Chain: c, PageOptions: opts, audience: pages}
	resp, err := h.run(req, retry.Marks{OnlyReads: true, Sending: opts.Sending, BrokeOff: h.freeMemory})
	return resp, h.Findings, err
}

func (h *hop) run(req *http.Request, marks retry.Marks) (*http.Response, error) {
	h.url = req.URL
	resp, err := rest{h, h.steps}.RoundTrip(h.mark(req, marks))
	if err != nil {
		if !isShared(marks.Kind) { // the caches of the others must see whose error it is
			err = forCaller(req.Context(), err)
		}
		return nil, h.set.Publish(err)
	}
	resp.Request = req
	return resp, nil
}

// forCaller takes off an error what was put around it for the limiter and the caches. If a
// file that the request needed first was stopped, that is the request's own error too.
func forCaller(ctx context.Context, err error) error {
	if errors.Is(err, ErrShutDown) {
		cancelForShutdown(ctx)
		return ErrShutDown
	}
	if stop, ok := errors.AsType[stopped](err); ok {
		return stop.error
	}
	if own, ok := err.(*retry.ClientError); ok { //nolint:errorlint // What wraps one says more.
		return own.Err
	}
	return err
}

// mark returns req with these marks, and with those that follow from the settings.
func (c Chain) mark(req *http.Request, marks retry.Marks) *http.Request {
	marks.Client, marks.Shutdown = c.ClientID, c.shutdownMarks()
	marks.NoLogin, marks.OwnTimeout = c.set.CannotLogIn, c.hasOwnTimeout()
	if !c.set.FailOpen && c.set.ObeysRobots() {
		marks.RobotsPatience = c.Limiter.RobotsPatience(urls.Host(req.URL))
	}
	return req.WithContext(retry.WithMarks(req.Context(), marks))
}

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
	if h.isPaced() {
		resp, err = (&limits.Transport{Limiter: h.Limiter, Base: next, Timeout: h.Timeout, StallTimeout: h.StallTimeout}).RoundTrip(req)
	} else {
		resp, err = attempt.Start(req.Context(), attempt.Limit{Whole: h.Timeout, Stall: h.StallTimeout}, func(error) {}).Send(next, req)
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
