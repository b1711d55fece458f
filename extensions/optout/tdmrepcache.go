package optout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/fetchcache"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const (
	tdmRepPath = "/.well-known/tdmrep.json"

	tdmRepLifetime  = 24 * time.Hour
	failureLifetime = time.Minute
	bodyTimeout     = 10 * time.Second
	maxCacheBytes   = 16 << 20
)

// TDMRepCache fetches and keeps the tdmrep.json of each origin, in at most
// 16 MiB. It is safe for concurrent use, and needs no closing.
type TDMRepCache struct {
	origins *fetchcache.Cache[tdmRepOutcome]
}

type tdmRepOutcome struct {
	file *TDMRep
	err  error
}

// NewTDMRepCache returns an empty cache.
func NewTDMRepCache() *TDMRepCache {
	return &TDMRepCache{fetchcache.New[tdmRepOutcome](maxCacheBytes)}
}

// For returns the tdmrep.json of req's origin, or nil and no error if the site
// has none. However many callers ask, it is fetched once in 24 hours, through
// transport or, if that is nil, http.DefaultTransport.
//
// The fetch carries req's context values and its headers, less those about one
// request; after a redirect to another origin, only User-Agent. It follows five
// redirects and gives the body 10 seconds. The wait for headers is bounded by
// transport and req's context.
//
// A file that is broken, too large, too slow or unreachable gives nil and an
// error that says why. TDMRep counts that as not implemented, so callers may go
// on. The same error is returned for 24 hours if the file is at fault, and for
// a minute otherwise. Nothing is kept when req's context ends, or when
// transport's error has a method Deferred() bool that returns true.
func (c *TDMRepCache) For(req *http.Request, transport http.RoundTripper) (*TDMRep, error) {
	origin := urls.Origin(req.URL)
	if outcome, ok := c.origins.Peek(origin); ok {
		return outcome.file, outcome.err
	}
	first := sidefile.NewRequest(req, tdmRepPath) // now, since the fetch may outlive this call
	outcome, err := c.origins.Get(req.Context(), origin, func(ctx context.Context, _ tdmRepOutcome) fetchcache.Result[tdmRepOutcome] {
		file, lifetime, err := fetchTDMRep(first.WithContext(ctx), transport)
		size := len(origin)
		if err != nil {
			err = sidefile.Failure(origin+tdmRepPath, err)
			size += 2 * len(err.Error())
		} else if file != nil {
			size += file.size()
		}
		return fetchcache.Result[tdmRepOutcome]{Value: tdmRepOutcome{file, err}, Size: size, Lifetime: lifetime}
	})
	return outcome.file, cmp.Or(err, outcome.err)
}

// fetchTDMRep returns the file or a failure, and how long that answer holds.
func fetchTDMRep(req *http.Request, transport http.RoundTripper) (*TDMRep, time.Duration, error) {
	resp, body, err := sidefile.Fetcher{Transport: transport, MaxSize: maxTDMRepSize, BodyTimeout: bodyTimeout}.Fetch(req)
	switch {
	case retry.Deferral(err) != nil:
		return nil, 0, err
	case errors.Is(err, redirect.ErrBad):
		return nil, tdmRepLifetime, err
	case err != nil:
		return nil, failureLifetime, err
	}
	switch status := resp.StatusCode; {
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status < 200, status >= 500:
		return nil, failureLifetime, fmt.Errorf("the server answered %d", status)
	case status >= 400, status == http.StatusNoContent:
		return nil, tdmRepLifetime, nil
	}
	file, err := parseTDMRep(body)
	return file, tdmRepLifetime, err
}
