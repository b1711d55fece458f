package collyhook

import (
	"context"
	"errors"
	"net/http"

	"github.com/gocolly/colly/v2"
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
	if len(via) == 0 || isCollysRobotsCheck(via[0]) {
		return w.next(req, via)
	}
	v := w.hook.visits.byFirstHop(via[0])
	returned := false
	defer func() {
		if !returned && req.Response != nil { // net/http would leave the body open, and with it the host's turn
			_ = req.Response.Body.Close()
			w.hook.panicked(via[0], v)
		}
	}()
	if v != nil && v.job != nil { // the queue knows which pages were read; Colly would also refuse a hop that two chains pass through
		*req = *req.WithContext(context.WithValue(req.Context(), colly.CheckRevisitKey, false))
	}
	err := w.next(req, via)
	returned = true
	if err == nil {
		return nil
	}
	if outOfScope(err) {
		w.hook.logOutOfScope(req.URL)
	}
	failure := err
	if errors.Is(err, http.ErrUseLastResponse) && req.Response != nil {
		failure = nil
	}
	w.hook.lastHop(via[0], v, req.Response, failure)
	return err
}
