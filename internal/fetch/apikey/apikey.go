// Package apikey finds the credentials in a request by the names of its headers and parameters.
package apikey

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
)

var (
	keyHeader = regexp.MustCompile(`(?i)auth|key|token|secret|session|passw|credential|jwt`)
	// These differ from one request to the next, or are not for the site.
	notKeyHeader = regexp.MustCompile(`(?i)idempotency|^sec-|^proxy-|[cx]srf`)
	keyParam     = regexp.MustCompile(`(?i)^((api|app|access|auth|private|subscription)[-_]?)?(key|token)$|^(appid|client_secret)$`)
)

// Of returns a hash of the API keys, tokens and passwords in a request's headers and URL, or 0 if it has none. Cookies are none.
func Of(req *http.Request) uint32 {
	var keys []byte
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		if keyHeader.MatchString(name) && !notKeyHeader.MatchString(name) {
			keys = fmt.Append(keys, name, req.Header[name])
		}
	}
	query := req.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if keyParam.MatchString(name) {
			keys = fmt.Append(keys, name, query[name])
		}
	}
	if keys == nil {
		return 0
	}
	sum := sha256.Sum256(keys)
	return binary.BigEndian.Uint32(sum[:]) | 1
}

// Sent says what a request had when it left. The response's request has what transports below us have added.
func Sent(req *http.Request, resp *http.Response) (key, cookies bool) {
	for _, sent := range []*http.Request{req, resp.Request} {
		if sent != nil {
			key, cookies = key || Of(sent) != 0, cookies || sent.Header.Get("Cookie") != ""
		}
	}
	return key, cookies
}
