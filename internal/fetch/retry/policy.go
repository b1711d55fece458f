// Package retry is the one policy for sending a request again. It reads every
// answer, for pages, robots.txt, sitemaps and tdmrep.json alike, and says: deliver,
// try again after so long, or fail.
package retry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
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

// Every page of an origin waits for its robots.txt, so that has retries of its own,
// whatever the limits for pages are. Each window starts at the first failure.
const (
	robotsAttempts    = 3
	robotsStatedWaits = 1
	robotsPause       = 500 * time.Millisecond // doubles for each retry
	robotsWindow      = 10 * time.Second
)

const (
	// maxRefunds ends a URL that brings its host down every time.
	maxRefunds = 10
	// Out of files, a request waits for other connections to close.
	filesPause, maxFilesPauses = 250 * time.Millisecond, 240
)

// Limits are the retries that one request may have. The zero value allows none.
type Limits struct {
	// Throttles and Failures are those after a throttle and after a passing failure.
	// With no Failures, the host is not probed for the request either.
	Throttles, Failures int
	// FailuresChosen is set if the user chose Failures. Otherwise a timeout is not retried at a host that never gave a page.
	FailuresChosen bool
	// Resends are the retries after a reused connection closed, which net/http would have made on its own.
	Resends int
	// Repeatable, if set, picks more requests that are safe to repeat.
	Repeatable func(*http.Request) bool
}

// Answer is the result of one attempt, and what is known of its host.
type Answer struct {
	Status int // 0 without a response
	Header http.Header
	Err    error
	// Throttle is a refusal that holds the host, and Unavailable a 503 that names no wait.
	Throttle, Unavailable, Challenge bool
	// Unpaid is set if it asks for payment.
	Unpaid bool
	// Spent is set if it says that the quota is used up.
	Spent bool
	// Wait is how long the site asked us to stay away.
	Wait time.Duration
	// Bad is set for an answer that a sick host might give. Free is set for one that costs no retry because it
	// was to be expected: from a host that is known to be sick, or whose quota has not been reset yet.
	Bad, Free bool
	// Served is set if the host has given a page, and CanProbe if its root will do as a probe.
	// Company is set if other requests may go to the host before this one's next try.
	Served, CanProbe, Company bool
	// Outwait is how long the request may go on as its host's only probe, once its retries are used up.
	Outwait time.Duration
}

// Action is what becomes of an answer.
type Action uint8

const (
	// Deliver gives the caller the response or the error as it is.
	Deliver Action = iota
	// Again sends the request once more, in its turn.
	Again
	// Fail ends a request that is still refused when no retry is left.
	Fail
)

// Verdict is the policy's word on an answer.
type Verdict struct {
	Action Action
	// Pause comes before the next attempt. First keeps the request ahead of those that wait for its host.
	Pause time.Duration
	First bool
}

// Wait sleeps for the verdict's Pause.
func (v Verdict) Wait(ctx context.Context) error {
	if v.Pause > 0 {
		Sleep(ctx, time.Now().Add(v.Pause), nil)
	}
	return Ended(ctx)
}

// Attempts is the account of one request's attempts so far.
type Attempts struct {
	// Count is the number of answers, and LastRefusal the status of the latest that refused.
	Count, LastRefusal int
	RefusalHeader      http.Header
	RefusalBody        string
	// Deadline ends all retries of robots.txt.
	Deadline time.Time
	// Began is when the request was made.
	Began time.Time
	// Spell numbers the host's run of bad answers in which the request last failed, or is 0.
	Spell int
	// Retried is set by TakeAsRetry, and CannotProbe once the request's client has failed to send a probe.
	Retried, CannotProbe bool
	// WaitedInVain is set once an Answer's Outwait has passed.
	WaitedInVain bool

	kind                   Kind
	limits                 Limits
	repeatable, rewindable bool
	patience               time.Duration

	spent                                      spent
	resends, filesPauses, refunds, statedWaits int
	outages                                    int // the host's, when last looked at
	firstFailure                               time.Time
}

// spent is what a request has used of its retries. It gets all of it back if its host turns out to be sick.
type spent struct {
	throttles, failures int
	// doubted is set once it has had its one retry for a bad answer such as a 403, which only a sick host would excuse.
	// unavailable is set after a bare 503, and blamed after a second one that came although a probe had passed.
	doubted, unavailable, blamed bool
	// lastTry is set if one more bad answer would end the request. Before that try, probesOwed probes must pass.
	lastTry    bool
	probesOwed int
}

// NewAttempts starts the account for req.
func NewAttempts(req *http.Request, kind Kind, limits Limits) *Attempts {
	return &Attempts{
		Began: time.Now(), kind: kind, limits: limits, repeatable: Repeatable(req, limits.Repeatable), patience: MarksOf(req.Context()).RobotsPatience,
		rewindable: req.Body == nil || req.Body == http.NoBody || req.GetBody != nil,
	}
}

// Judge counts an answer and gives the verdict on it.
func (a *Attempts) Judge(answer Answer) Verdict {
	if filelimit.Exhausted(answer.Err) && a.kind != Robots && a.rewindable && a.filesPauses < maxFilesPauses {
		a.filesPauses++
		return Verdict{Action: Again, Pause: filesPause, First: true}
	}
	a.Count++
	if a.kind == Robots {
		return a.judgeRobots(answer)
	}
	if answer.Throttle || answer.Challenge || answer.Unpaid || answer.Bad && answer.Status != 0 {
		a.LastRefusal, a.RefusalHeader = answer.Status, answer.Header
	}
	// Pages wait for tdmrep.json, so that keeps its place.
	again := Verdict{Action: Again, First: a.kind == TDMRep}
	if answer.Unavailable && answer.CanProbe {
		again.First = true // only a retry right after the probe shows whether the URL or the host is at fault
	}
	switch {
	case a.mayRepeat(answer) && a.rewindable:
		return again
	case answer.Outwait > 0 && isPassing(answer) && !IsTimeout(answer.Err) && a.Repeatable() && !a.limits.FailuresChosen && !a.Retried:
		return a.outwait(answer.Outwait)
	case answer.Throttle || answer.Challenge || answer.Unpaid:
		return Verdict{Action: Fail}
	}
	return Verdict{Action: Deliver}
}

// outwait doubles the pause, from a sixtieth of limit, and has the last try leave when limit has passed.
func (a *Attempts) outwait(limit time.Duration) Verdict {
	a.firstFailure = cmp.Or(a.firstFailure, time.Now())
	waited := time.Since(a.firstFailure)
	if a.WaitedInVain = waited >= limit; a.WaitedInVain {
		return Verdict{Action: Deliver}
	}
	return Verdict{Action: Again, Pause: min(waited+limit/60, limit-waited)}
}

func (a *Attempts) mayRepeat(answer Answer) bool {
	s := &a.spent
	// Once a new connection has failed too, the site is at fault and not an idle connection.
	if errors.Is(answer.Err, ErrUnanswered) && s.failures == 0 && a.resends < a.limits.Resends {
		a.resends++
		return true
	}
	// Any other failure may come from a server that has already acted on the request.
	unprocessed := answer.Throttle && (answer.Status == http.StatusTooManyRequests || answer.Spent && answer.Status < http.StatusInternalServerError) || NotSent(answer.Err)
	switch {
	case !a.repeatable && !unprocessed:
		return false
	case answer.Free:
		return a.limits.Throttles > 0 && answer.Throttle || a.MayProbe()
	case answer.Throttle:
		// Each 503 holds and slows the whole host, so a sitemap that is down is retried only once.
		sitemapIsDown := a.kind == Sitemap && answer.Status == http.StatusServiceUnavailable && s.throttles > 0
		s.throttles++
		s.blamed = s.blamed || s.unavailable && answer.Unavailable && answer.CanProbe
		s.unavailable = s.unavailable || answer.Unavailable
		if s.lastTry = answer.Unavailable && s.throttles == a.limits.Throttles; s.lastTry {
			s.probesOwed = 2 // one could pass by luck, under a rate limit that admits every other request
		}
		return s.throttles <= a.limits.Throttles && !sitemapIsDown
	case isPassing(answer) && (answer.Served || a.limits.FailuresChosen || !IsTimeout(answer.Err)):
		s.failures++
		s.lastTry = s.failures == a.limits.Failures
		return s.failures <= a.limits.Failures
	case answer.Bad && (answer.CanProbe || answer.Company && (answer.Status == http.StatusForbidden || answer.Challenge)) && !s.doubted:
		s.doubted, s.lastTry = true, true
		return true
	}
	return false
}

func isPassing(answer Answer) bool {
	switch status := answer.Status; {
	case answer.Challenge:
		return false
	case status == http.StatusInternalServerError, status == http.StatusBadGateway, status == http.StatusGatewayTimeout, status == http.StatusRequestTimeout:
		return true
	case status >= 520 && status <= 524: // Cloudflare's, for a server that it cannot reach
		return true
	}
	return Transient(answer.Err)
}

// judgeRobots takes every answer that gives no rules as an error.
func (a *Attempts) judgeRobots(answer Answer) Verdict {
	now := time.Now()
	a.firstFailure = cmp.Or(a.firstFailure, now)
	a.Deadline = a.firstFailure.Add(robotsWindow)
	pause := max(robotsPause<<min(a.Count-1, 10), answer.Wait)
	again := a.Count < robotsAttempts && !Hopeless(answer.Err) && pause < a.Deadline.Sub(now)
	if a.patience > 0 && !answer.Challenge && (answer.Status >= http.StatusInternalServerError || answer.Throttle) {
		// The last attempt leaves when the patience ends, and has the usual time to be answered.
		left := a.firstFailure.Add(a.patience).Sub(now)
		pause = max(min(min(robotsPause, a.patience/20)<<min(a.Count-1, 10), left), answer.Wait)
		again = left > 0 && answer.Wait <= left
		// A wait that the site states may be longer. The limiter has not given up, so it is short enough.
		if !again && answer.Throttle && answer.Header.Get("Retry-After") != "" && a.statedWaits < robotsStatedWaits {
			a.statedWaits++
			again = true
		}
		a.Deadline = now.Add(max(left, pause) + robotsWindow)
	}
	if !again {
		return Verdict{Action: Fail}
	}
	return Verdict{Action: Again, Pause: pause, First: true}
}

// TakeAsRetry is for a request that the program has made because the same one has just failed. It
// has had our retries already, and to give them again would multiply them with the program's.
func (a *Attempts) TakeAsRetry(spell, outages int) {
	a.Retried, a.Spell, a.outages = true, spell, outages
	a.spent = spent{throttles: a.limits.Throttles, failures: a.limits.Failures, doubted: true}
}

// Repeatable reports whether the request is safe to repeat.
func (a *Attempts) Repeatable() bool { return a.repeatable && a.rewindable }

// MayProbe reports whether the request takes part in judging its host's health.
func (a *Attempts) MayProbe() bool { return a.limits.Failures > 0 }

// NeedsProbe reports whether a probe must go ahead of the request: because the
// host needs one, or so that the request does not fail for its host's fault.
func (a *Attempts) NeedsProbe(hostNeedsOne, lastAnswerWasBad bool) bool {
	return a.MayProbe() && (hostNeedsOne || a.spent.lastTry && (lastAnswerWasBad || a.spent.probesOwed > 0))
}

// ProbePassed notes that such a probe has passed.
func (a *Attempts) ProbePassed() { a.spent.probesOwed = max(a.spent.probesOwed-1, 0) }

// WasUnavailable reports whether the request has had a bare 503 that no outage explains,
// and whether one was taken for its own fault.
func (a *Attempts) WasUnavailable() (once, blamed bool) { return a.spent.unavailable, a.spent.blamed }

// Refund gives the request its retries back if its host has fallen sick since the last call.
func (a *Attempts) Refund(outages int) {
	if outages != a.outages && a.spent != (spent{}) && a.refunds < maxRefunds {
		a.spent = spent{}
		a.refunds++
	}
	a.outages = outages
}

// Repeatable reports whether a request is safe to repeat. more may be nil.
func Repeatable(req *http.Request, more func(*http.Request) bool) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	return req.Header.Get("Idempotency-Key") != "" || more != nil && more(req)
}
