// Package sidefile fetches the small files that speak for an origin, such as
// robots.txt, in the name of a request for one of its pages.
package sidefile

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// NewRequest returns a request for path at page's origin. It has page's Host,
// credentials and headers, less those that are about that one page.
func NewRequest(page *http.Request, path string) *http.Request {
	req := NewGet(&url.URL{Scheme: page.URL.Scheme, Host: page.URL.Host, Path: path})
	if page.Host != "" {
		req.Host = page.Host
	}
	for name, values := range page.Header {
		if !isAboutOneRequest(name) {
			req.Header[name] = slices.Clone(values)
		}
	}
	if user := page.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req
}

// NewGet returns a GET for u with no headers.
func NewGet(u *url.URL) *http.Request {
	return &http.Request{
		Method: http.MethodGet, URL: u, Host: u.Host, Header: http.Header{},
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}
}

func isAboutOneRequest(header string) bool {
	header = strings.ToLower(header)
	switch header {
	case "accept", "accept-encoding", "range", "referer", "origin", "expect", "te", "trailer",
		"transfer-encoding", "connection", "upgrade", "idempotency-key", "x-idempotency-key",
		"x-http-method-override", "x-requested-with":
		return true
	}
	return strings.HasPrefix(header, "content-") || strings.HasPrefix(header, "if-") ||
		strings.HasPrefix(header, "sec-fetch-") || strings.HasPrefix(header, "sec-websocket-")
}
