package collyhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// ReasonInterrupted is the reason for ErrInterrupted.
const ReasonInterrupted = "interrupted"

// ErrInterrupted is a request that is not safe to repeat, and was in flight when its queue was stopped.
var ErrInterrupted = errors.New("the request was in flight when the crawl stopped and is not safe to repeat, so it was not sent again")

type task = engine.Task[*QueuedState]

// QueuedState is a job between its runs.
type QueuedState struct {
	request request
	ctx     *colly.Context
	// prepared is the request as its callbacks left it. They are not called again.
	prepared *colly.Request
	// redirects are the answers so far. A later run is given them again, and goes on from the last.
	redirects []redirectAnswer
	// mayHaveArrived is set if it was in flight at a stop, and retried if the user has asked for it again.
	mayHaveArrived, retried bool
}

type redirectAnswer struct {
	status   int
	location string
}

// runJob gives a job one run.
func (q *Queue) runJob(ctx context.Context, t *task) (engine.End, error) {
	if t.Work == nil {
		req, err := q.codec.decode(*t.Job)
		if err != nil {
			return engine.End{}, err
		}
		t.Work = &QueuedState{request: req, ctx: colly.NewContext(), mayHaveArrived: t.Sent}
		for key, value := range req.ctx {
			t.Work.ctx.Put(key, value)
		}
	}
	state := t.Work
	c := q.collector(state.request.Collector)
	if c == nil {
		return engine.End{}, fmt.Errorf("extensions: the store holds requests for the collector %q; name it with For before Run", state.request.Collector)
	}
	// A job that has run before has marked itself as visited.
	revisit := c.AllowURLRevisit || state.prepared != nil || state.retried
	if !revisit && t.Fetched(t.Key) {
		return engine.End{Result: fetch.Skipped(fetch.ReasonDuplicate)}, nil
	}

	jobCtx, cancel := context.WithCancel(retry.WithQueued(Context(c), retry.QueuedIn(ctx)))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	s := q.hook.newStandIn(jobCtx, c, t)
	err := s.send(revisit)
	// Colly's visited set is shared with clones, and may have outlived a kill. It counts only for what was visited outside the queue.
	if _, visited := errors.AsType[*colly.AlreadyVisitedError](err); visited && s.request == nil &&
		!q.hook.counter.knows(q.hook.counter.identify(state.request.url, bytes.NewReader(state.request.Body))) {
		err = s.send(true)
	}
	return s.end(err)
}

// end says what came of a run that returned err.
func (s *standIn) end(err error) (engine.End, error) {
	t, state := s.task, s.state
	if s.interruption != nil {
		state.mayHaveArrived = state.mayHaveArrived || t.Sent && s.ctx.Err() != nil
		return engine.End{}, s.interruption
	}
	if r := s.retry; r != nil {
		*state = QueuedState{request: state.request, ctx: state.ctx, retried: true}
		state.request.url, state.request.Header = r.URL, *r.Headers
		retry.QueuedIn(s.ctx).ForgetAttempts()
		return engine.End{}, &retry.Later{Host: cmp.Or(urls.Host(r.URL), t.Host), Retry: true}
	}
	end := engine.End{Result: s.result}
	switch {
	case end.Outcome != "":
	case err != nil:
		end.Result = Classify(err)
	default:
		end.Result = fetch.Skipped(fetch.ReasonAborted)
	}
	if len(state.redirects) > 0 && s.request != nil {
		end.FinalURL = safetext.URL(s.request.URL)
	}
	mayPass := end.Outcome == progress.Failed && (fetch.Retryable(err) || fetch.RetryableStatus(s.status))
	// Another process may have other filters, or a higher MaxRequests.
	unsent := end.Reason == fetch.ReasonMaxPages || s.request == nil && end.Reason == progress.OutOfScope
	end.Again = mayPass && !t.Sent || unsent
	return end, nil
}

// sendHop is sendPage for a job. send makes the request.
func (s *standIn) sendHop(req *http.Request, send func() (*http.Response, error)) (*http.Response, error) {
	hop := 0
	for r := req; r.Response != nil; r = r.Response.Request {
		hop++
	}
	if s.state.mayHaveArrived {
		attempt.Abandon(req)
		return nil, ErrInterrupted
	}
	if hop < len(s.state.redirects) {
		attempt.Abandon(req)
		answer := s.state.redirects[hop]
		return &http.Response{StatusCode: answer.status, Header: http.Header{"Location": {answer.location}}, Body: http.NoBody, Request: req}, nil
	}
	s.task.Unsafe = !retry.Repeatable(redirect.First(req), s.hook.Settings().Repeatable)
	resp, err := send()
	switch {
	case err != nil:
		return nil, err
	case redirect.Is(resp):
		s.state.redirects = append(s.state.redirects, redirectAnswer{resp.StatusCode, resp.Header.Get("Location")})
	case s.readsOnce(req) && !s.task.Arrive(s.keyOf(req, hop), resp.StatusCode/100 == 2):
		_ = resp.Body.Close()
		return nil, &colly.AlreadyVisitedError{Destination: req.URL}
	}
	return resp, nil
}

// checkRedirect takes over from Colly the refusal of a page that was visited. Colly
// would also refuse a hop that is given again, and one that two chains pass through.
func (s *standIn) checkRedirect(req *http.Request, via []*http.Request, check func(*http.Request, []*http.Request) error) error {
	if s.readsOnce(req) && s.task.Fetched(s.keyOf(req, len(via))) {
		return &colly.AlreadyVisitedError{Destination: req.URL}
	}
	ctx := req.Context()
	*req = *req.WithContext(context.WithValue(ctx, colly.CheckRevisitKey, false))
	return check(req, via)
}

// readsOnce leaves out the page that a form leads to, which is that form's answer.
func (s *standIn) readsOnce(req *http.Request) bool {
	return !s.original.AllowURLRevisit && req.Method == http.MethodGet && s.state.request.Method == ""
}

// keyOf goes by the job's own key for the first hop, whose URL a callback may have changed.
func (s *standIn) keyOf(req *http.Request, hop int) frontier.Key {
	if hop == 0 {
		return s.task.Key
	}
	return s.state.request.key(req.URL)
}
