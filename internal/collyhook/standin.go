package collyhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// A job is run by a stand-in: a clone of its collector, with the same callbacks. That
// gives the job a context of its own, makes it synchronous under Async, and lets us hide
// from the callbacks that a request which had to wait is run once more.

// standIn is one run of a job.
type standIn struct {
	*colly.Collector
	hook     *Hook
	original *colly.Collector
	task     *task
	state    *QueuedState
	ctx      context.Context

	request *colly.Request // the job's own; OnError may make others
	// What came of the run:
	result       fetch.Result
	status       int // of an error page
	interruption error
	retry        *colly.Request
}

// checkStandIns says whether this version of Colly has all that a stand-in reaches for.
func checkStandIns() error {
	c := &colly.Collector{}
	if field[*colly.Collector](&colly.Request{}, "collector") == nil || field[atomic.Uint32](c, "requestCount") == nil ||
		field[*sync.RWMutex](c, "lock") == nil || !rawField(c, "htmlCallbacks").IsValid() || !rawField(c, "xmlCallbacks").IsValid() ||
		field[[]colly.RequestCallback](c, "requestCallbacks") == nil || field[[]colly.RequestCallback](c, "requestHeadersCallbacks") == nil ||
		field[[]colly.ResponseHeadersCallback](c, "responseHeadersCallbacks") == nil || field[[]colly.ResponseCallback](c, "responseCallbacks") == nil ||
		field[[]colly.ErrorCallback](c, "errorCallbacks") == nil || field[[]colly.ScrapedCallback](c, "scrapedCallbacks") == nil {
		return errors.New("extensions: this version of Colly keeps its callbacks elsewhere; use Colly v2.3.0 or a newer collycrawl")
	}
	return nil
}

func (h *Hook) newStandIn(ctx context.Context, c *colly.Collector, t *task) *standIn {
	s := &standIn{Collector: c.Clone(), hook: h, original: c, task: t, state: t.Work, ctx: ctx}
	s.ID, s.Context, s.Async, s.MaxRequests = c.ID, ctx, false, 0
	s.OnRequest(s.onRequest)
	s.OnRequestHeaders(s.onRequestHeaders)
	s.OnError(s.onError)
	if c.Async {
		s.OnResponse(func(*colly.Response) { t.LeaveHost() })
	}
	lock := *field[*sync.RWMutex](c, "lock")
	lock.RLock()
	defer lock.RUnlock()
	for _, name := range []string{"responseHeadersCallbacks", "responseCallbacks", "htmlCallbacks", "xmlCallbacks", "scrapedCallbacks"} {
		own := rawField(s.Collector, name)
		own.Set(reflect.AppendSlice(own, rawField(c, name)))
	}
	return s
}

// send makes the job's request. Unless revisit is set, Colly marks the URL as visited, and refuses one that is.
func (s *standIn) send(revisit bool) error {
	r, err := s.UnmarshalRequest([]byte("{}")) // the one way to a request with a depth of our choosing
	if err != nil {
		return err
	}
	req := s.state.request
	r.URL, r.Method, r.Depth, r.Ctx, r.Body = req.url, cmp.Or(req.Method, http.MethodGet), req.depth, s.state.ctx, nil
	*r.Headers = req.Header.Clone()
	if len(req.Body) > 0 {
		r.Body = bytes.NewReader(req.Body)
	}
	s.AllowURLRevisit = revisit
	err = r.Do()
	if s.request != nil {
		s.hook.standIns.Delete(s.request)
		s.hook.visits.take(s.request)
	}
	return err
}

func (s *standIn) onRequest(r *colly.Request) {
	c := s.original
	setCollector(r, c) // what its callbacks visit is the original's, with its Async and its counts
	if s.isRetry(r) {
		r.Abort()
		if !s.hook.reentry.stopInCallback(Context(c), r) {
			s.retry = r
		}
		return
	}
	own := s.request == nil
	if own {
		s.request, s.Context, s.AllowURLRevisit = r, Context(c), c.AllowURLRevisit
		s.hook.standIns.Store(r, s)
	}
	if before := s.state.prepared; own && before != nil {
		r.ID, r.ResponseCharacterEncoding, *r.URL = before.ID, before.ResponseCharacterEncoding, *before.URL
		clear(*r.Headers)
		maps.Copy(*r.Headers, before.Headers.Clone())
		return
	}
	r.ID = field[atomic.Uint32](c, "requestCount").Add(1)
	if c.MaxRequests > 0 && r.ID > c.MaxRequests {
		r.Abort()
		if own {
			s.result = fetch.Skipped(fetch.ReasonMaxPages)
		}
		return
	}
	for _, callback := range *field[[]colly.RequestCallback](c, "requestCallbacks") {
		callback(r)
	}
}

// isRetry knows a retry by its header map, which Colly hands on from the failed request.
func (s *standIn) isRetry(r *colly.Request) bool {
	return s.request != nil && identity(*r.Headers) == identity(*s.request.Headers) && r.Ctx == s.request.Ctx
}

func (s *standIn) onRequestHeaders(r *colly.Request) {
	if r == s.request && s.state.prepared != nil {
		s.hook.startVisit(s.original, r)
		return
	}
	for _, callback := range *field[[]colly.RequestCallback](s.original, "requestHeadersCallbacks") {
		callback(r)
	}
	if r == s.request { // now, before the client adds its cookies
		s.state.prepared = &colly.Request{ID: r.ID, ResponseCharacterEncoding: r.ResponseCharacterEncoding, URL: new(*r.URL), Headers: new(r.Headers.Clone())}
	}
}

func (s *standIn) onError(r *colly.Response, err error) {
	if r.Request == s.request {
		if r.StatusCode == 0 { // or else the answer is whole, and is delivered whatever has happened since
			if s.interruption = fetch.Interruption(s.ctx, err); s.interruption != nil {
				return
			}
		}
		s.status = r.StatusCode
		setCollector(r.Request, s.Collector) // so that a Retry comes to onRequest before the job ends
		defer setCollector(r.Request, s.original)
	}
	for _, callback := range *field[[]colly.ErrorCallback](s.original, "errorCallbacks") {
		callback(r, err)
	}
}

func setCollector(r *colly.Request, c *colly.Collector) { *field[*colly.Collector](r, "collector") = c }
