package extensions

import (
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"sync/atomic"
	"time"
	"weak"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/weakmap"
	"github.com/collycrawl/collycrawl/limits"
)

// retryGuard stops an OnError that always calls Retry from looping on an error
// that would come back at once. A retry is known by its header map, which Colly
// hands on from the failed request.
type retryGuard struct {
	byHeader *weakmap.Map[byte, refusal]
	// net/http gives the transport a copy of the headers when a URL holds a
	// password, so the latest of those is known by its URL alone.
	withPassword *atomic.Pointer[refusal]
}

type refusal struct {
	url string
	// ctx tells a retry from a new request that reuses the user's header map.
	ctx weak.Pointer[colly.Context]
	err error
	// until is when a retry may pass again. Zero means never.
	until time.Time
}

func newRetryGuard() retryGuard {
	return retryGuard{&weakmap.Map[byte, refusal]{}, &atomic.Pointer[refusal]{}}
}

func identity(h http.Header) *byte { return (*byte)(reflect.ValueOf(h).UnsafePointer()) }

// note remembers an error if a retry would only meet it again.
func (g retryGuard) note(first *http.Request, v *visit, err error) {
	until, instant := instantUntil(err)
	if !instant && first.Context().Err() == nil {
		return
	}
	refused := refusal{url: first.URL.String(), err: err, until: until}
	switch {
	case v != nil:
		refused.ctx = weak.Make(v.request.Ctx)
		g.byHeader.Put(identity(*v.request.Headers), refused)
	case first.URL.User != nil:
		g.withPassword.Store(&refused)
	case first.Header != nil:
		g.byHeader.Put(identity(first.Header), refused)
	}
}

// noteFinal remembers an error that Colly itself raised.
func (g retryGuard) noteFinal(r *colly.Request, err error) {
	g.byHeader.Put(identity(*r.Headers), refusal{url: r.URL.String(), ctx: weak.Make(r.Ctx), err: err})
}

func instantUntil(err error) (until time.Time, instant bool) {
	soon := time.Now().Add(time.Second)
	if unreachable, ok := errors.AsType[*RobotsError](err); ok {
		return later(unreachable.RetryAt, soon), true
	}
	if paced, ok := errors.AsType[*limits.Error](err); ok && errors.Is(err, limits.ErrGaveUp) {
		return later(paced.RetryAt, soon), true
	}
	_, skipped := errors.AsType[*SkipError](err)
	return time.Time{}, skipped
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r refusal) holdsFor(u *url.URL) bool {
	return r.url == u.String() && (r.until.IsZero() || time.Now().Before(r.until))
}

// stopInCallback reports whether r retries a refused request.
func (g retryGuard) stopInCallback(r *colly.Request) bool {
	refused, ok := g.byHeader.Get(identity(*r.Headers))
	return ok && refused.ctx.Value() == r.Ctx && refused.holdsFor(r.URL)
}

// stopInTransport does the same for a clone that has none of our callbacks. Any
// error would reach its OnError and be retried again, so the request's URL also
// loses its scheme, which makes the next Retry fail before any callback runs.
func (g retryGuard) stopInTransport(req *http.Request) error {
	if checksRevisit, ok := req.Context().Value(colly.CheckRevisitKey).(bool); !ok || checksRevisit || req.Response != nil {
		return nil
	}
	refused, ok := g.byHeader.Get(identity(req.Header))
	if latest := g.withPassword.Load(); latest != nil && req.URL.User != nil {
		refused, ok = *latest, true
	}
	if !ok || !refused.holdsFor(req.URL) {
		return nil
	}
	req.URL.Scheme = ""
	return refused.err
}
