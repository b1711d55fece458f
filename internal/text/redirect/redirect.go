// Package redirect is the one rule for following a redirect: the target is read as a
// browser reads it, and once a chain has left its origin only User-Agent goes along.
package redirect

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// ErrBad is a redirect that cannot be followed, or one too many.
var ErrBad = errors.New("bad redirect")

// Chain is a GET on its way through redirects. Cookies last for the chain, since
// some sites redirect until one comes back.
type Chain struct {
	// URL is where the chain has arrived, after Hops redirects.
	URL  *url.URL
	Hops int

	first      *http.Request
	last       *http.Response
	limit      int
	leftOrigin bool
	jar        http.CookieJar
}

// New starts a chain of at most limit redirects.
func New(first *http.Request, limit int) *Chain {
	return &Chain{URL: first.URL, first: first, limit: limit}
}

// Request returns a new request for where the chain has arrived.
func (c *Chain) Request(ctx context.Context) *http.Request {
	req := c.first.Clone(ctx)
	req.URL, req.Response = c.URL, c.last
	if c.leftOrigin {
		req.Host, req.Header = c.URL.Host, OnlyUserAgent(req.Header)
	}
	if c.jar != nil {
		for _, cookie := range c.jar.Cookies(c.URL) {
			req.AddCookie(cookie)
		}
	}
	return req
}

// Follow moves on to where resp points. Its errors match ErrBad.
func (c *Chain) Follow(resp *http.Response) error {
	target, err := Next(c.URL, resp, c.Hops, c.limit)
	if err != nil {
		return err
	}
	if c.jar == nil {
		c.jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	}
	c.jar.SetCookies(c.URL, resp.Cookies())
	c.leftOrigin = c.leftOrigin || urls.Origin(target) != urls.Origin(c.URL)
	c.URL, c.Hops = target, c.Hops+1
	c.last = &http.Response{StatusCode: resp.StatusCode, Request: resp.Request}
	return nil
}

// Next returns where resp, the answer for at, leads a chain that has had so many hops. Its errors match ErrBad.
func Next(at *url.URL, resp *http.Response, hops, limit int) (*url.URL, error) {
	if !Is(resp) {
		return nil, badError{fmt.Errorf("status %d leads nowhere", resp.StatusCode)}
	}
	if hops >= limit {
		return nil, badError{fmt.Errorf("more than %d redirects", limit)}
	}
	target, err := Target(at, resp.Header.Get("Location"))
	if err != nil {
		return nil, badError{fmt.Errorf("the redirect's target: %w", err)}
	}
	target.User = nil
	return target, nil
}

// Target reads a Location as a browser does: its bytes are in no charset, and are escaped as they stand.
func Target(base *url.URL, location string) (*url.URL, error) {
	var escaped strings.Builder
	for _, b := range []byte(location) {
		if b < utf8.RuneSelf {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return urls.Resolve(base.String(), escaped.String())
}

// MendLocation rewrites a Location that an http.Client would refuse, or read otherwise than a browser.
func MendLocation(resp *http.Response, base *url.URL) {
	location := resp.Header.Get("Location")
	target, err := Target(base, location)
	if err != nil {
		return
	}
	if read, err := base.Parse(location); err != nil || urls.Origin(read) != urls.Origin(target) || read.RequestURI() != target.RequestURI() {
		resp.Header.Set("Location", target.String())
	}
}

type badError struct{ error }

func (e badError) Unwrap() []error { return []error{ErrBad, e.error} }

// Header returns the headers that may go along with req, a hop that an http.Client made.
func Header(req *http.Request) http.Header {
	for hop := req; hop.Response != nil && hop.Response.Request != nil; hop = hop.Response.Request {
		if urls.Origin(hop.Response.Request.URL) != urls.Origin(req.URL) {
			return OnlyUserAgent(req.Header)
		}
	}
	return req.Header
}

// OnlyUserAgent returns what of h may go to another origin.
func OnlyUserAgent(h http.Header) http.Header {
	if agent, ok := h["User-Agent"]; ok {
		return http.Header{"User-Agent": agent}
	}
	return http.Header{}
}

// Is reports whether resp leads on to another URL.
func Is(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return resp.Header.Get("Location") != ""
	}
	return false
}

// First returns the request with which req's chain began.
func First(req *http.Request) *http.Request {
	for req.Response != nil && req.Response.Request != nil {
		req = req.Response.Request
	}
	return req
}
