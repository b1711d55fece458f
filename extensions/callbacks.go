package extensions

import (
	"bytes"
	"io"
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Without a MaxBodySize, this many bytes of a page are searched for meta tags.
const unlimitedScan = 100 << 20

// addCallbacks does what the transport cannot: notice the collector's settings
// and count what Colly did.
func (cr *Crawl) addCallbacks(c *colly.Collector, slot clientSlot) {
	c.OnRequest(func(r *colly.Request) {
		if cr.retries.stopInCallback(contextOf(c), r) {
			r.Abort()
			return
		}
		if b := cr.bind(slot); !urls.IsWeb(r.URL) {
			b.admit(r.URL.Scheme)
		}
		cr.firstRequest.Do(func() { cr.warnOfLimitRules(c) })
		cr.checkCache(c, r)
	})
	// Counting starts here, because a later OnRequest may abort without a trace.
	c.OnRequestHeaders(func(r *colly.Request) {
		cr.bind(slot)
		cr.ledger.queue(&cr.startVisit(c, r).page)
	})
	c.OnResponseHeaders(func(r *colly.Response) {
		if cr.visits.setAnswered(r.Request, true) == nil {
			cr.startCachedVisit(c, r.Request)
		}
	})
	c.OnResponse(func(r *colly.Response) { cr.countResponse(c, r) })
	c.OnScraped(cr.scraped)
	c.OnError(cr.countError)
}

// scraped ends a visit. Asked without a request, it names its Crawl instead; see crawlInCallbacks.
func (cr *Crawl) scraped(r *colly.Response) {
	if r.Request == nil {
		r.Ctx.Put(shellMark, cr)
		return
	}
	cr.visits.take(r.Request)
}

func (cr *Crawl) warnOfLimitRules(c *colly.Collector) {
	if set := cr.settings.Load(); set.has(pluginRateLimit) && hasLimitRules(c) {
		set.log.Warn().Str("event", "limit-rule").
			Msg("a LimitRule holds its slot while a request waits, so one held host can delay others; drop it")
	}
}

func (cr *Crawl) startVisit(c *colly.Collector, r *colly.Request) *visit {
	v := &visit{
		request:      r,
		url:          r.URL,
		page:         cr.ledger.identify(r.URL, r.Body),
		scanLimit:    int64(c.MaxBodySize),
		parsesErrors: c.ParseHTTPErrorResponse,
		cached:       c.CacheDir != "",
	}
	if c.MaxBodySize <= 0 {
		v.scanLimit = unlimitedScan
	}
	cr.visits.add(v)
	return v
}

func (cr *Crawl) countResponse(c *colly.Collector, r *colly.Response) {
	v := cr.visits.setAnswered(r.Request, false)
	if v == nil {
		return
	}
	if c.MaxBodySize > 0 && len(r.Body) == c.MaxBodySize {
		cr.once.Event(&cr.settings.Load().log, "limit", v.page.host, "page-size").Str("url", safetext.URL(r.Request.URL)).
			Int("bytes", c.MaxBodySize).Msg("the page reached the collector's MaxBodySize, which cuts it short")
	}
	cr.ledger.finish(&v.page, endingOf(r.Request.Method, r.StatusCode))
}

func (cr *Crawl) countError(r *colly.Response, err error) {
	v := cr.visits.take(r.Request)
	if v == nil {
		return
	}
	end := ending{progress.Failed, ReasonHTTPStatus}
	if r.StatusCode < http.StatusNonAuthoritativeInfo { // Colly has no error for these statuses
		end.outcome, end.reason = Classify(err)
	}
	cr.ledger.finish(&v.page, end)
}

func (cr *Crawl) logOutOfScope(u *url.URL) {
	cr.once.Event(&cr.settings.Load().log, "drop", urls.Host(u), progress.OutOfScope).
		Str("url", safetext.URL(u)).Msg("dropping URLs that are out of scope")
}

// lastHop takes note of how a request ended in the client. Without a visit it
// belongs to a clone that has none of our callbacks, and is counted here.
func (cr *Crawl) lastHop(first *http.Request, v *visit, resp *http.Response, err error) {
	if err != nil {
		defer cr.retries.note(first, v, err) // last, since it may change the URL
	}
	if v != nil {
		return
	}
	var body io.Reader
	if first.GetBody != nil {
		if sent, err := first.GetBody(); err == nil {
			defer sent.Close()
			content, _ := io.ReadAll(io.LimitReader(sent, identifyingBytes))
			body = bytes.NewReader(content)
		}
	}
	var end ending
	if err != nil {
		end.outcome, end.reason = Classify(err)
	} else {
		end = endingOf(first.Method, resp.StatusCode)
	}
	cr.ledger.finish(new(cr.ledger.identify(first.URL, body)), end)
}

func endingOf(method string, status int) ending {
	switch {
	case status >= http.StatusBadRequest:
		return ending{progress.Failed, ReasonHTTPStatus}
	case method == http.MethodHead:
		return headRead
	}
	return pageRead
}
