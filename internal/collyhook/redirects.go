package collyhook

import (
	"errors"
	"net/http"
)

// redirectWatch stands around a client's CheckRedirect. A request that is stopped
// there ends without the transport's knowledge.
type redirectWatch struct {
	hook *Hook
	next func(*http.Request, []*http.Request) error
}

var anyRedirectWatch = redirectWatch{}.check

func (h *Hook) watchRedirects(client *http.Client) {
	if next := client.CheckRedirect; next != nil && !sameMethod(next, anyRedirectWatch) {
		client.CheckRedirect = redirectWatch{h, next}.check
	}
}

func (w redirectWatch) check(req *http.Request, via []*http.Request) error {
	err := w.next(req, via)
	if err == nil || len(via) == 0 || isCollysRobotsCheck(via[0]) {
		return err
	}
	if outOfScope(err) {
		w.hook.logOutOfScope(req.URL)
	}
	failure := err
	if errors.Is(err, http.ErrUseLastResponse) && req.Response != nil {
		failure = nil
	}
	w.hook.lastHop(via[0], w.hook.visits.byURL(via[0].URL), req.Response, failure)
	return err
}
