// Package redirect is the one rule for following a redirect: the target is read as a
// browser reads it, and once a chain has left its origin only User-Agent goes along.
package redirect

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// ErrBad is a redirect that cannot be followed, or one too many.
var ErrBad = errors.New("bad redirect")

// Next returns where resp, the answer for at, leads a chain that has had so many hops. Its errors match ErrBad.
func Next(at *url.URL, resp *http.Response, hops, limit int) (*url.URL, error) {
	if !Is(resp) {
		return nil, badError{fmt.Errorf("status %d with no Location to follow", resp.StatusCode)}
	}
	if hops >= limit {
		return nil, badError{fmt.Errorf("more than %d redirects", limit)}
	}
	to, err := target(at, resp.Header.Get("Location"))
	if err != nil {
		return nil, badError{fmt.Errorf("the redirect's target: %w", err)}
	}
	to.User = nil
	return to, nil
}

// target reads a Location as a browser does: its bytes are in no charset, and are escaped as they stand.
func target(base *url.URL, location string) (*url.URL, error) {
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
	to, err := target(base, location)
	if err != nil {
		return
	}
	if read, err := base.Parse(location); err != nil || urls.Origin(read) != urls.Origin(to) || read.RequestURI() != to.RequestURI() {
		resp.Header.Set("Location", to.String())
	}
}

// LeftOrigin reports whether any redirect on the way to req led to another origin.
func LeftOrigin(req *http.Request) bool {
	for hop := req; hop.Response != nil && hop.Response.Request != nil; hop = hop.Response.Request {
		if urls.Origin(hop.Response.Request.URL) != urls.Origin(req.URL) {
			return true
		}
	}
	return false
}

// Header returns the headers that may go along with req.
func Header(req *http.Request) http.Header {
	if LeftOrigin(req) {
		return OnlyUserAgent(req.Header)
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

// badError is ErrBad in other words.
type badError struct{ error }

func (e badError) Unwrap() []error { return []error{ErrBad, e.error} }
