package collyhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// ReasonInterrupted is the reason for ErrInterrupted.
const ReasonInterrupted = "interrupted"

// ErrInterrupted is a request that is not safe to repeat, and was in flight when its queue was stopped.
var ErrInterrupted = retry.ErrInterrupted

// Job is a queue's request, and what came of it.
type Job struct {
	Task    *queue.Task
	Request Request
	Ctx     *colly.Context
	// Key returns the key that a job for another URL would have. Unless Revisits is
	// set, the job ends as a duplicate at a page that another job has fetched.
	Key      func(*url.URL) frontier.Key
	Revisits bool
	// KeepsHost makes the host's next job wait for this one's callbacks.
	KeepsHost bool

	queue.End
	// Err is what the job ended with, and Status that of the last answer on its way.
	Err    error
	Status int

	// It runs on a clone that shares its collector's callbacks, since only a
	// collector can give a request a context, or make it synchronous under Async.
	hook              *Hook
	collector, runner *colly.Collector
	ctx               context.Context
	cancel            context.CancelFunc // ends only the request

	visit *visit // the job's own; OnError may make others
	// mayHaveArrived is set if it was in flight when its queue was stopped.
	mayHaveArrived bool
	interrupted    bool
	// changed is set once its body has broken off, and was another when asked for again. It then starts over, once.
	changed bool
	retry   *Request // what to send next, if the job is not done
}

// CheckJobs says whether this version of Colly has all that a job reaches for.
func CheckJobs() error {
	c := &colly.Collector{}
	if field[*colly.Collector](&colly.Request{}, "collector") == nil || field[atomic.Uint32](c, "requestCount") == nil ||
		field[*sync.RWMutex](c, "lock") == nil || field[[]colly.RequestCallback](c, "requestCallbacks") == nil ||
		field[[]colly.ErrorCallback](c, "errorCallbacks") == nil ||
		slices.ContainsFunc(sharedCallbacks, func(name string) bool { return !rawField(c, name).IsValid() }) {
		return errors.New("extensions: this version of Colly keeps its callbacks elsewhere; use Colly v2.3.0 or a newer collycrawl")
	}
	return nil
}

var sharedCallbacks = []string{"requestHeadersCallbacks", "responseHeadersCallbacks", "responseCallbacks", "htmlCallbacks", "xmlCallbacks", "scrapedCallbacks"}

// Run makes a job's request with c, and returns when its callbacks have. It fails only if ctx
// or the context of c has ended, which the callbacks are not told: the job is to be run again.
func (h *Hook) Run(ctx context.Context, c *colly.Collector, j *Job) error {
	if j.isDuplicate(j.Request.URL) {
		j.Outcome, j.Reason = progress.Skipped, fetch.ReasonDuplicate
		return nil
	}
	j.hook, j.collector, j.ctx, j.mayHaveArrived = h, c, ctx, j.Task.Sent
	err := j.send(c.AllowURLRevisit)
	// Colly's visited set is shared with clones, and may have outlived a kill. It counts only for what was visited outside the queue.
	if _, visited := errors.AsType[*colly.AlreadyVisitedError](err); visited && j.visit == nil &&
		!h.counter.knows(h.counter.identify(j.Request.URL, bytes.NewReader(j.Request.Body))) {
		err = j.send(true)
	}
	for j.retry != nil && !j.interrupted {
		j.Request = *j.retry
		j.End, j.Status, j.retry, j.mayHaveArrived = queue.End{}, 0, nil, false
		j.Task.Retry()
		err = j.send(true)
	}
	if j.interrupted {
		return cmp.Or(ctx.Err(), Context(c).Err())
	}
	j.end(err)
	return nil
}

func (j *Job) end(err error) {
	if j.Err = err; err == nil && j.visit != nil {
		j.Err = j.visit.Noindex
	}
	if j.Outcome == "" {
		result := Classify(cmp.Or(err, colly.ErrAbortedBeforeRequest))
		j.Outcome, j.Reason = result.Outcome, result.Reason
	}
	mayPass := j.Outcome == progress.Failed && (fetch.Retryable(err) || fetch.RetryableStatus(j.Status) || j.hostIsUnwell())
	// Another process may have other filters, or a higher MaxRequests.
	unsent := j.Reason == fetch.ReasonMaxPages || j.visit == nil && j.Reason == progress.OutOfScope
	j.Again = mayPass && !j.Task.Sent || unsent
}

// hostIsUnwell reports whether a 403 or a network error may have been the fault of the job's host, and so may pass.
func (j *Job) hostIsUnwell() bool {
	host := j.Task.Host
	if final, err := url.Parse(j.FinalURL); err == nil && final.Host != "" {
		host = urls.Host(final)
	}
	return (j.Status == http.StatusForbidden || j.Status == 0 && retry.FromNetwork(j.Err)) && j.hook.Limiter.Status(host).Unwell
}

// send makes the request. Unless revisit is set, Colly marks the URL as visited, and refuses one that is.
func (j *Job) send(revisit bool) error {
	c, runner := j.collector, j.collector.Clone()
	ctx, cancel := context.WithCancel(j.ctx)
	defer cancel()
	defer context.AfterFunc(Context(c), cancel)()
	j.runner, j.cancel, j.visit = runner, cancel, nil
	runner.ID, runner.Async, runner.MaxRequests, runner.AllowURLRevisit = c.ID, false, 0, revisit
	runner.Context = withValuesOf{ctx, Context(c)}
	runner.OnRequest(j.onRequest)
	runner.OnResponse(j.onResponse)
	runner.OnError(j.onError)
	lock := *field[*sync.RWMutex](c, "lock")
	lock.RLock()
	for _, name := range sharedCallbacks {
		own := rawField(runner, name)
		own.Set(reflect.AppendSlice(own, rawField(c, name)))
	}
	lock.RUnlock()

	r, err := runner.UnmarshalRequest([]byte("{}")) // the one way to a request with a depth of our choosing
	if err != nil {
		return err
	}
	r.URL, r.Method, r.Depth, r.Ctx, r.Body = j.Request.URL, cmp.Or(j.Request.Method, http.MethodGet), j.Task.Depth, j.Ctx, nil
	*r.Headers = j.Request.Header.Clone()
	if len(j.Request.Body) > 0 {
		r.Body = bytes.NewReader(j.Request.Body)
	}
	defer func() {
		if j.visit != nil {
			j.hook.forget(j.visit)
		}
	}()
	return r.Do()
}

// withValuesOf is a job's context that also has the values of its collector's.
type withValuesOf struct {
	context.Context
	collector context.Context
}

func (c withValuesOf) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.collector.Value(key)
}

func (j *Job) onRequest(r *colly.Request) {
	c := j.collector
	setCollector(r, c) // what its callbacks visit is the collector's, with its Async and its counts
	own := j.visit == nil
	if own {
		j.visit = &visit{request: r, url: r.URL, job: j, options: fetch.PageOptions{Sending: j.Task.Sending, NeedsNoTurn: j.Task.GiveBackTurn}}
		j.hook.visits.add(j.visit)
		j.runner.Context, j.runner.AllowURLRevisit = Context(c), c.AllowURLRevisit
	} else if failed := j.visit.request; identity(*r.Headers) == identity(*failed.Headers) && r.Ctx == failed.Ctx { // Retry hands on the very header map
		if r.Abort(); !j.hook.reentry.stopInCallback(Context(c), r) {
			j.retry = new(j.Request)
			j.retry.URL, j.retry.Header = r.URL, *r.Headers
		}
		return
	}
	r.ID = field[atomic.Uint32](c, "requestCount").Add(1)
	if c.MaxRequests > 0 && r.ID > c.MaxRequests {
		if r.Abort(); own {
			j.Outcome, j.Reason = progress.Skipped, fetch.ReasonMaxPages
		}
		return
	}
	for _, callback := range *field[[]colly.RequestCallback](c, "requestCallbacks") {
		callback(r)
	}
}

func (j *Job) onResponse(r *colly.Response) {
	if r.Request != j.visit.request {
		return
	}
	if !j.KeepsHost {
		j.Task.LeaveHost()
	}
	if r.StatusCode/100 == 2 {
		j.Fingerprint = j.Task.Fingerprint(r.Request.URL, r.Body, strings.Contains(r.Headers.Get("Content-Type"), "html"))
		j.Noindex = slices.ContainsFunc(j.visit.Signals, func(s optout.Signal) bool { return s.Name == optout.NoIndex })
	}
}

func (j *Job) onError(r *colly.Response, err error) {
	if r.Request == j.visit.request {
		// With a status the answer is whole, and is delivered whatever has happened since.
		if j.interrupted = r.StatusCode == 0 && cmp.Or(j.ctx.Err(), Context(j.collector).Err()) != nil; j.interrupted {
			return
		}
		if errors.Is(err, retry.ErrBodyChanged) && !j.changed {
			j.changed, j.retry = true, new(j.Request)
			return
		}
		j.onResponse(r)
		setCollector(r.Request, j.runner) // so that a Retry comes to onRequest before the job ends
		defer setCollector(r.Request, j.collector)
	}
	for _, callback := range *field[[]colly.ErrorCallback](j.collector, "errorCallbacks") {
		callback(r, err)
	}
}

func setCollector(r *colly.Request, c *colly.Collector) { *field[*colly.Collector](r, "collector") = c }

// JobContext returns the context that Run was given for r, or nil if r is no job's or its callbacks have returned.
func (h *Hook) JobContext(r *colly.Request) context.Context {
	if v := h.visits.byRequest(r); v != nil && v.job != nil {
		return v.job.ctx
	}
	return nil
}

// CollectorID returns the ID of the collector that r belongs to, or 0.
func CollectorID(r *colly.Request) uint32 {
	if c := *field[*colly.Collector](r, "collector"); c != nil {
		return c.ID
	}
	return 0
}
