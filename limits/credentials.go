package limits

import (
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch/apikey"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// quotaKey returns the key that a spent quota would hold, or 0 if that would hold the host. A key that is added
// below us is none, since it is not known while the request waits. Nor is that of a caller who has no other.
func quotaKey(req *http.Request) pace.Key {
	if retry.MarksOf(req.Context()).NoLogin {
		return 0
	}
	return pace.Key(apikey.Of(req))
}

// mayLogIn reports whether a 403 may only mean that the program's credentials have expired.
// Cookies do not count right after a bad answer: the page of a ban often sets its own.
func mayLogIn(req *http.Request, resp *http.Response, afterBadAnswer bool) bool {
	key, cookies := apikey.Sent(req, resp)
	return !retry.MarksOf(req.Context()).NoLogin && (key || cookies && !afterBadAnswer)
}
