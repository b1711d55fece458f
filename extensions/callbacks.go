package extensions

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/safetext"
	"github.com/collycrawl/collycrawl/internal/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Without a MaxBodySize, this many bytes of a page are searched for meta tags.
const unlimitedScan = 100 << 20

// addCallbacks does what the transport cannot: notice the collector's settings
// and count what Colly did.
func (cr *Crawl) addCallbacks(c *colly.Collector, slot clientSlot) {
	c.OnRequest(func(r *colly.Request) {
		if cr.retries.stopInCallback(r) {
			r.Abort()
			return
		}
		if b := cr.bind(slot); !urls.IsWeb(r.URL) {
			b.admit(r.URL.Scheme)
		}
		cr.checkCache(c, r)
	})
	// Counting starts here, because a later OnRequest may abort without a trace.
	c.OnRequestHeaders(func(r *colly.Request) {
		cr.bind(slot)
		cr.ledger.queue(cr.startVisit(c, r).page)
	})
	c.OnResponseHeaders(func(r *colly.Response) {
		if cr.visits.setAnswered(r.Request, true) == nil {
			cr.startVisit(c, r.Request).fromCache = true
		}
	})
	c.OnResponse(func(r *colly.Response) { cr.countResponse(c, r) })
	c.OnScraped(func(r *colly.Response) { cr.visits.take(r.Request) })
	c.OnError(cr.countError)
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
	v, set := cr.visits.setAnswered(r.Request, false), cr.settings.Load()
	if v == nil {
		return
	}
	if v.fromCache {
		v.signals = cr.cachedSignals(c, r)
		cr.reportSignals(set, r.Request.URL, v.signals)
	}
	if c.MaxBodySize > 0 && len(r.Body) == c.MaxBodySize {
		cr.once.Event(&set.log, "limit", v.page.host, "page-size").Str("url", safetext.URL(r.Request.URL)).
			Int("bytes", c.MaxBodySize).Msg("the page reached the collector's MaxBodySize, which cuts it short")
	}
	cr.ledger.finish(v.page, endingOf(r.Request.Method, r.StatusCode))
}

func (cr *Crawl) countError(r *colly.Response, err error) {
	v := cr.visits.take(r.Request)
	if v == nil {
		return
	}
	end := ending{progress.Failed, ReasonHTTPStatus}
	if r.StatusCode == 0 {
		end.outcome, end.reason = Classify(err)
	}
	if end.reason == ReasonDuplicate {
		cr.retries.noteFinal(r.Request, err)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok && end.reason == progress.OutOfScope {
		if target, err := url.Parse(failed.URL); err == nil {
			cr.logOutOfScope(r.Request.URL.ResolveReference(target))
		}
	}
	cr.ledger.finish(v.page, end)
}

func (cr *Crawl) logOutOfScope(u *url.URL) {
	cr.once.Event(&cr.settings.Load().log, "drop", urls.Host(u), progress.OutOfScope).
		Str("url", safetext.URL(u)).Msg("dropping URLs that are out of scope")
}

// countUnattached counts for a clone that has none of our callbacks.
func (cr *Crawl) countUnattached(first *http.Request, resp *http.Response, err error) {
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
	cr.ledger.finish(cr.ledger.identify(first.URL, body), end)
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
