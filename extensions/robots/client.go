package robots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const noteFailedOpen = "robots.txt could not be fetched, and the URL is allowed because fail-open is on."

// Client judges URLs by the robots.txt of their origins. It holds only settings,
// so it is cheap to make one for each call around a shared Cache. It is safe for
// concurrent use.
//
// An origin's file is fetched once, however many checks wait for it, and used for
// 24 hours. A 4xx answer allows everything. 429, 5xx and network errors are tried
// three times within about 10 seconds; then the last good copy holds, or verdicts
// are Unknown for a minute.
type Client struct {
	// Transport sends the requests, one call for each redirect hop. The wait for
	// the first answer is left to it and to the context. If it is nil,
	// http.DefaultTransport is used, with 30 seconds for each answer.
	//
	// An error with a method Retryable() bool that returns false is not retried.
	// One with a method RetryTime() time.Time stands until then, for 5 minutes at
	// most. One with a method Deferred() bool that returns true is not cached: it
	// makes that check's verdict Unknown, even with FailOpen.
	Transport http.RoundTripper
	// UserAgent stands in for a request's User-Agent header if it has none.
	UserAgent string
	// Agents are the crawler's names, as for File.Test. If there are none, the
	// ProductToken of the user agent is used.
	Agents []string
	// FailOpen allows URLs whose robots.txt could not be fetched.
	FailOpen bool
	// Cache keeps the files. If it is nil, every check fetches.
	Cache *Cache
}

// NewClient returns a Client with a Cache of its own.
func NewClient(userAgent string) *Client {
	return &Client{UserAgent: userAgent, Cache: NewCache()}
}

// Check judges an absolute http or https URL. If ctx ends first, the verdict is
// Unknown with ctx's error.
func (c *Client) Check(ctx context.Context, rawURL string) Verdict {
	u, err := urls.Resolve("", rawURL)
	if err != nil {
		return badURL(err)
	}
	return c.CheckRequest((&http.Request{URL: u}).WithContext(ctx))
}

// CheckRequest judges the URL of req, which it does not send or change.
//
// If robots.txt must be fetched, that request has the context values, Host and
// headers of req, less the headers that are about req's own content. Once a
// redirect leaves the origin, only User-Agent goes along.
func (c *Client) CheckRequest(req *http.Request) Verdict {
	if err := req.Context().Err(); err != nil {
		return Verdict{Err: err}
	}
	if v, ok := c.Cached(req); ok {
		return v
	}
	cache := c.Cache
	if cache == nil {
		cache = NewCache()
	}
	e, err := cache.load(req, newFetcher(c.Transport, req, c.userAgent(req)).fetch)
	if err != nil {
		return Verdict{Err: err}
	}
	return c.judge(e, req)
}

// Cached is CheckRequest for when the verdict is known without a fetch. It
// reports false otherwise.
func (c *Client) Cached(req *http.Request) (Verdict, bool) {
	switch {
	case req.URL != nil && !urls.IsWeb(req.URL):
		return badURL(urls.ErrNotWeb), true
	case req.URL == nil || urls.Host(req.URL) == "":
		return badURL(errors.New("it has no host")), true
	}
	isRobots := req.URL.Path == robotsPath && req.URL.RequestURI() == robotsPath
	if c.Cache != nil {
		if e, ok := c.Cache.peek(req); ok && (e.file != nil || !isRobots) {
			return c.judge(e, req), true
		}
	}
	if isRobots {
		return Verdict{Decision: Allowed}, true
	}
	return Verdict{}, false
}

func (c *Client) judge(e *record, req *http.Request) Verdict {
	if e.file == nil {
		v := Verdict{Err: e.err, RetryAt: e.retryAt}
		if c.FailOpen {
			v.Decision, v.Note = Allowed, noteFailedOpen
		}
		return v
	}
	origin := &url.URL{Host: cmp.Or(req.Host, req.URL.Host)}
	v := e.file.test(origin, req.URL.RequestURI(), c.agents(req))
	v.Note = cmp.Or(e.note, v.Note)
	return v
}

func (c *Client) agents(req *http.Request) []string {
	if len(c.Agents) > 0 {
		return c.Agents
	}
	return []string{ProductToken(c.userAgent(req))}
}

func (c *Client) userAgent(req *http.Request) string { return cmp.Or(req.UserAgent(), c.UserAgent) }

func badURL(cause error) Verdict {
	return Verdict{Err: fmt.Errorf("robots.txt cannot be checked for this URL: %w", cause)}
}
