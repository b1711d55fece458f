// Package retry is the one policy for sending a request again. It reads every
// answer, for pages, robots.txt, sitemaps and tdmrep.json alike, and says: deliver,
// try again after so long, or fail. A blocking caller sleeps on that verdict, and
// a queue reschedules on it.
package retry

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// Kind is what a request asks for.
type Kind uint8

// The kinds of request.
const (
	Page Kind = iota
	Sitemap
	TDMRep
	Robots
)

// Every page of an origin waits for its robots.txt, so that gets a few quick
// tries, whatever the limits for pages are.
const (
	robotsAttempts = 3
	robotsPause    = 500 * time.Millisecond // doubles for each retry
	robotsWindow   = 10 * time.Second       // from the first failure
)

// Limits are the retries that one request may have.
type Limits struct {
	// Throttles and Failures are those after a throttle and after a passing failure.
	Throttles, Failures int
	// Resends are those that net/http would have made on its own.
	Resends int
	// Repeatable, if set, picks more requests that are safe to repeat.
	Repeatable func(*http.Request) bool
}

// Answer is the result of one attempt.
type Answer struct {
	Status   int // 0 without a response
	Header   http.Header
	Err      error
	Throttle bool
	// Wait is how long the site asked us to stay away.
	Wait time.Duration
}

// Action is what becomes of an answer.
type Action uint8

const (
	// Deliver gives the caller the response or the error as it is.
	Deliver Action = iota
	// Again sends the request once more, in its turn and after the verdict's pause.
	Again
	// Fail ends a request that is still refused when no retry is left.
	Fail
)

// Attempts is the account of one request's attempts so far.
type Attempts struct {
	// Count is the number of answers, and LastRefusal the status of the latest throttle.
	Count, LastRefusal int
	RefusalHeader      http.Header
	// Deadline ends all retries. It is zero if nothing does.
	Deadline time.Time

	kind                   Kind
	left                   Limits
	failed                 bool
	idempotent, rewindable bool
}

// NewAttempts starts the account for req.
func NewAttempts(req *http.Request, kind Kind, limits Limits) *Attempts {
	rewindable := req.Body == nil || req.Body == http.NoBody || req.GetBody != nil
	return &Attempts{kind: kind, left: limits, idempotent: Repeatable(req, limits.Repeatable), rewindable: rewindable}
}

// Judge counts an answer and gives the verdict on it.
func (a *Attempts) Judge(answer Answer) (action Action, pause time.Duration) {
	a.Count++
	switch {
	case a.kind == Robots:
		return a.judgeRobots(answer)
	case answer.Throttle:
		a.RefusalHeader = answer.Header
		return a.judgeThrottle(answer.Status), 0
	case a.mayRepeatFailure(answer) && a.rewindable:
		return Again, 0
	}
	return Deliver, 0
}

func (a *Attempts) judgeThrottle(status int) Action {
	unavailable := status == http.StatusServiceUnavailable
	// A 503 may come from a server that has already acted on the request.
	unsafe := unavailable && !a.idempotent
	// A sitemap that is down must not cost the pages every hold and halving of its retries.
	sitemapIsDown := unavailable && a.kind == Sitemap && a.LastRefusal != 0
	a.LastRefusal = status
	a.left.Throttles--
	if a.left.Throttles < 0 || unsafe || sitemapIsDown || !a.rewindable {
		return Fail
	}
	return Again
}

func (a *Attempts) mayRepeatFailure(answer Answer) bool {
	// Once a new connection has failed too, the site is at fault and not an idle connection.
	if errors.Is(answer.Err, ErrUnanswered) && !a.failed && a.left.Resends > 0 {
		a.left.Resends--
		return true
	}
	gateway := answer.Status == http.StatusBadGateway || answer.Status == http.StatusGatewayTimeout
	if !gateway && !Transient(answer.Err) {
		return false
	}
	a.failed = true
	a.left.Failures--
	return a.left.Failures >= 0 && a.idempotent
}

// judgeRobots takes every answer that gives no rules as an error.
func (a *Attempts) judgeRobots(answer Answer) (Action, time.Duration) {
	if answer.Err == nil {
		return Deliver, 0
	}
	if a.Deadline.IsZero() {
		a.Deadline = time.Now().Add(robotsWindow)
	}
	pause := max(robotsPause<<(a.Count-1), answer.Wait)
	if a.Count >= robotsAttempts || Hopeless(answer.Err) || pause >= time.Until(a.Deadline) {
		return Fail, 0
	}
	return Again, pause
}

// Repeatable reports whether a request is safe to repeat. more may be nil.
func Repeatable(req *http.Request, more func(*http.Request) bool) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	return req.Header.Get("Idempotency-Key") != "" || more != nil && more(req)
}

type kindKey struct{}

// WithKind marks the requests made with ctx. Without a mark they are pages.
func WithKind(ctx context.Context, kind Kind) context.Context {
	return context.WithValue(ctx, kindKey{}, kind)
}

// KindOf returns what WithKind set.
func KindOf(ctx context.Context) Kind {
	kind, _ := ctx.Value(kindKey{}).(Kind)
	return kind
}
