package limits

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

var (
	keyHeader = regexp.MustCompile(`(?i)auth|key|token|secret|session|passw|credential|jwt`)
	// These differ from one request to the next, or are not for the site.
	notKeyHeader = regexp.MustCompile(`(?i)idempotency|^sec-|^proxy-|[cx]srf`)
	keyParam     = regexp.MustCompile(`(?i)^((api|app|access|auth|private|subscription)[-_]?)?(key|token)$|^(appid|client_secret)$`)
)

// keyOf stands for the API keys, tokens and passwords in a request's headers and URL. Cookies are none.
func keyOf(req *http.Request) pace.Key {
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
	return pace.Key(binary.BigEndian.Uint32(sum[:]) | 1)
}

// quotaKey returns the key that a spent quota would hold, or 0 if that would hold the host. A key that is added
// below us is none, since it is not known while the request waits. Nor is that of a caller who has no other.
func quotaKey(req *http.Request) pace.Key {
	if retry.MarksOf(req.Context()).NoLogin {
		return 0
	}
	return keyOf(req)
}

// credentialsOf says what a request had when it left. The response's request has what transports below us have added.
func credentialsOf(req *http.Request, resp *http.Response) (key, cookies bool) {
	return keyOf(req) != 0 || keyOf(resp.Request) != 0, req.Header.Get("Cookie") != "" || resp.Request.Header.Get("Cookie") != ""
}

// mayLogIn reports whether a 403 may only mean that the program's credentials have expired.
// Cookies do not count right after a bad answer: the page of a ban often sets its own.
func mayLogIn(req *http.Request, resp *http.Response, afterBadAnswer bool) bool {
	key, cookies := credentialsOf(req, resp)
	return !retry.MarksOf(req.Context()).NoLogin && (key || cookies && !afterBadAnswer)
}
