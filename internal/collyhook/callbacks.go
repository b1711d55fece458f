package collyhook

import (
	"bytes"
	"io"
	"net/http"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Without a MaxBodySize, this many bytes of a page are searched for meta tags.
const unlimitedScan = 100 << 20

// addCallbacks does what the transport cannot: notice the collector's settings
// and count what Colly did.
func (h *Hook) addCallbacks(c *colly.Collector, slot clientSlot) {
	c.OnRequest(func(r *colly.Request) {
		if h.reentry.stopInCallback(Context(c), r) || h.visits.byRequest(r) == nil && h.raceLosers.lost(h, c, r) {
			r.Abort()
			return
		}
		if b := h.bind(slot); !urls.IsWeb(r.URL) {
			b.admit(r.URL.Scheme)
		}
		h.firstRequest.Do(func() { h.warnOfLimitRules(c) })
		h.checkCache(c, r)
		markAttached(r)
		h.watchRequestHeaders(c, slot)
	})
	// Not before, because a later OnRequest may abort without a trace.
	c.OnRequestHeaders(func(r *colly.Request) { waitAhead(c, h.bind(slot), h.startVisit(c, r)) })
	moveLastToFront(field[[]colly.RequestCallback](c, "requestHeadersCallbacks"))
	c.OnResponseHeaders(func(r *colly.Response) {
		v := h.visits.byRequest(r.Request)
		if v == nil {
			v = h.startCachedVisit(c, r.Request)
		}
		v.answered.Store(true)
	})
	c.OnResponse(func(r *colly.Response) { h.countResponse(c, r) })
	c.OnScraped(func(r *colly.Response) { h.endVisit(r.Request) })
	c.OnError(func(r *colly.Response, err error) {
		h.raceLosers.mayRetry(h, c, r.Request)
		h.failed(r, err)
	})
	// Ours go first, so that a callback which panics loses no count, and every OnError sees the status.
	moveLastToFront(field[[]colly.ResponseCallback](c, "responseCallbacks"))
	moveLastToFront(field[[]colly.ErrorCallback](c, "errorCallbacks"))
}

func moveLastToFront[Callback any](callbacks *[]Callback) {
	if callbacks != nil {
		last := len(*callbacks) - 1
		*callbacks = slices.Concat((*callbacks)[last:], (*callbacks)[:last])
	}
}

// endVisit returns r's visit, if it had one. That of a job lasts until the job ends it.
func (h *Hook) endVisit(r *colly.Request) *visit {
	v := h.visits.byRequest(r)
	if v != nil && v.job == nil {
		h.forget(v)
	}
	return v
}

func (h *Hook) forget(v *visit) {
	v.turn.Cancel()
	if idle := h.visits.remove(v); idle {
		h.raceLosers.forget()
	}
}

func (h *Hook) warnOfLimitRules(c *colly.Collector) {
	rules, _ := limitRulesOf(c)
	if set := h.Settings(); set.Has(fetch.Pace) && rules.hasUsersOwn() {
		set.Log.Warn().Str("event", "limit-rule").
			Msg("a LimitRule holds its slot while a request waits, so one held host can delay others; drop it")
	}
}

func (h *Hook) startVisit(c *colly.Collector, r *colly.Request) *visit {
	v := h.visits.byRequest(r) // a job has begun its own
	if v == nil {
		v = &visit{request: r, url: r.URL}
		h.visits.add(v)
	} else if v.job != nil {
		c = v.job.runner // it fetches, with the settings that c had when the job began
	}
	v.id, v.cached = h.counter.identify(r.URL, r.Body), c.CacheDir != ""
	v.options.ScanLimit, v.options.ReadsErrorPages = int64(c.MaxBodySize), c.ParseHTTPErrorResponse
	v.watchesHeaders = callbackCount(c, "responseHeadersCallbacks") > 1
	v.options.Compared = func(change revalidate.Change) { h.changes.Put(r, change) }
	if limit := h.Settings().MaxPageSize; limit > 0 {
		v.options.ScanLimit = limit // a byte more would fail the page before its headers and meta tags are seen
	} else if c.MaxBodySize <= 0 {
		v.options.ScanLimit = unlimitedScan
	}
	return v
}

// count takes a visit's first result. It leaves a queue's requests to be counted by the queue.
func (h *Hook) count(v *visit, result fetch.Result) {
	switch {
	case v.job != nil:
		if v.job.Outcome == "" {
			v.job.Outcome, v.job.Reason = result.Outcome, result.Reason
		}
	case !v.counted:
		if v.counted = true; !v.begun { // it never reached the transport
			h.counter.begin(v.id, v.request.Method, *v.request.Headers)
		}
		h.counter.finish(v.id, *v.request.Headers, result)
	}
}

func (h *Hook) countResponse(c *colly.Collector, r *colly.Response) {
	v := h.visits.byRequest(r.Request)
	if v == nil {
		return
	}
	v.answered.Store(false)
	if c.MaxBodySize > 0 && c.MaxBodySize != defaultMaxBodySize && len(r.Body) == c.MaxBodySize {
		h.Warn("limit", v.id.host, "page-size").Str("url", safetext.URL(r.Request.URL)).
			Int("bytes", c.MaxBodySize).Msg("the page reached the collector's MaxBodySize, which cuts it short")
	}
	if v.Noindex != nil {
		h.count(v, Classify(v.Noindex))
	} else {
		h.count(v, resultOf(r.Request.Method, r.StatusCode))
	}
}

func (h *Hook) failed(r *colly.Response, err error) {
	v := h.endVisit(r.Request)
	switch {
	case v == nil:
	case r.StatusCode < http.StatusNonAuthoritativeInfo: // Colly has no error for these statuses
		h.count(v, Classify(err))
	default:
		h.count(v, fetch.Failed(reasonForStatus(r.StatusCode)))
	}
	restoreRefusal(r, err)
}

// ended takes note of how a request ended in the client. last is the hop that Colly's Retry would repeat.
// Without a visit it belongs to a clone that has none of our callbacks, and is counted here.
func (h *Hook) ended(first, last *http.Request, v *visit, result fetch.Result, err error) {
	if err != nil {
		defer h.reentry.note(last, v, err) // last, since it may change the URL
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
	id := h.counter.identify(first.URL, body)
	h.begin(id, first)
	h.counter.finish(id, last.Header, result)
}

func (h *Hook) begin(id pageID, first *http.Request) {
	var retried http.Header
	if mayBeRetry(first) {
		retried = first.Header
	}
	h.counter.begin(id, first.Method, retried)
}

func resultOf(method string, status int) fetch.Result {
	switch {
	case status >= http.StatusBadRequest:
		return fetch.Failed(reasonForStatus(status))
	case method == http.MethodHead:
		return headRead
	}
	return pageRead
}
