package collyhook

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/collyhook/weakmap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// reentryGuard stops an OnError that always calls Retry from looping on an error
// that would come back at once. A retry is known by its header map, which Colly
// hands on from the failed request.
type reentryGuard struct {
	byHeader *weakmap.Map[byte, refusal]

	// net/http gives the transport a copy of the headers when a URL holds a
	// password, so on a plain clone those are known by their URLs alone.
	mu           sync.Mutex
	withPassword map[string]refusal
}

// Nothing says when a URL with a password is done with, so they are forgotten together.
const maxWithPassword = 10_000

type refusal struct {
	url string
	// ctx tells a retry from a new request that reuses the user's header map.
	ctx weak.Pointer[colly.Context]
	err error
	// until is when a retry may pass again. Zero means never.
	until time.Time
	// cancelled refusals hold for as long as the collector's context is done.
	cancelled bool
	// retries counts the retries in a row that were refused under changing URLs.
	retries int
}

// A retry may change its URL, to try a mirror. One that an OnRequest changes every
// time, with a timestamp say, is stopped after this many.
const maxChangedRetries = 3

func identity(h http.Header) *byte { return (*byte)(reflect.ValueOf(h).UnsafePointer()) }

// note remembers an error if a retry would only meet it again.
func (g *reentryGuard) note(first *http.Request, v *visit, err error) {
	until, instant := instantUntil(err)
	if !instant && first.Context().Err() == nil {
		return
	}
	refused := refusal{url: first.URL.String(), err: err, until: until, cancelled: !instant}
	header := first.Header
	if v != nil {
		header = *v.request.Headers
	}
	if earlier, ok := g.byHeader.Get(identity(header)); ok && mayBeRetry(first) {
		refused.retries = earlier.retries + 1
		if refused.retries >= maxChangedRetries {
			failNextRetry(first)
			return
		}
	}
	switch {
	case v != nil:
		refused.ctx = weak.Make(v.request.Ctx)
		g.byHeader.Put(identity(header), refused)
	case first.URL.User != nil:
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.withPassword == nil || len(g.withPassword) >= maxWithPassword {
			g.withPassword = map[string]refusal{}
		}
		g.withPassword[refused.url] = refused
	case first.Header != nil:
		g.byHeader.Put(identity(first.Header), refused)
	}
}

func instantUntil(err error) (until time.Time, instant bool) {
	soon := time.Now().Add(time.Second)
	if unreachable, ok := errors.AsType[*fetch.RobotsError](err); ok {
		return slices.MaxFunc([]time.Time{unreachable.RetryAt, soon}, time.Time.Compare), true
	}
	if paced, ok := errors.AsType[*limits.Error](err); ok && !errors.Is(err, limits.ErrThrottled) {
		return slices.MaxFunc([]time.Time{paced.RetryAt, soon}, time.Time.Compare), true
	}
	if errors.Is(err, errUnguardable) {
		return soon, true
	}
	return time.Time{}, Classify(err).Outcome == progress.Skipped || errors.Is(err, fetch.ErrShutDown)
}

func (r refusal) holdsFor(ctx context.Context, u *url.URL) bool {
	return r.url == u.String() && (r.until.IsZero() || time.Now().Before(r.until)) && (!r.cancelled || ctx.Err() != nil)
}

// stopInCallback reports whether r retries a refused request.
func (g *reentryGuard) stopInCallback(ctx context.Context, r *colly.Request) bool {
	refused, ok := g.byHeader.Get(identity(*r.Headers))
	return ok && refused.ctx.Value() == r.Ctx && refused.holdsFor(ctx, r.URL)
}

// stopInTransport does the same for a clone that has none of our callbacks. Any
// error would reach its OnError and be retried again, so the request's URL also
// loses its scheme, which makes the next Retry fail before any callback runs.
func (g *reentryGuard) stopInTransport(req *http.Request) error {
	if !mayBeRetry(req) || req.Response != nil {
		return nil
	}
	refused, ok := g.byHeader.Get(identity(req.Header))
	if req.URL.User != nil {
		g.mu.Lock()
		refused, ok = g.withPassword[req.URL.String()]
		g.mu.Unlock()
	}
	if !ok || !refused.holdsFor(req.Context(), req.URL) {
		return nil
	}
	failNextRetry(req)
	return refused.err
}

func mayBeRetry(req *http.Request) bool {
	checksRevisit, ok := req.Context().Value(colly.CheckRevisitKey).(bool)
	return ok && !checksRevisit
}

func failNextRetry(req *http.Request) {
	req.URL.Scheme, req.URL.User = "", nil // that failure quotes the URL
}
