package extensions

import (
	"errors"
	"net/http"
)

// redirectWatch stands around a client's CheckRedirect. A request that is stopped
// there ends without the transport's knowledge.
type redirectWatch struct {
	crawl *Crawl
	next  func(*http.Request, []*http.Request) error
}

var anyRedirectWatch = redirectWatch{}.check

func (cr *Crawl) watchRedirects(client *http.Client) {
	if next := client.CheckRedirect; next != nil && !sameMethod(next, anyRedirectWatch) {
		client.CheckRedirect = redirectWatch{cr, next}.check
	}
}

func (w redirectWatch) check(req *http.Request, via []*http.Request) error {
	err := w.next(req, via)
	if err == nil || len(via) == 0 || isCollysRobotsCheck(via[0]) {
		return err
	}
	if outOfScope(err) {
		w.crawl.logOutOfScope(req.URL)
	}
	failure := err
	if errors.Is(err, http.ErrUseLastResponse) && req.Response != nil {
		failure = nil
	}
	w.crawl.lastHop(via[0], w.crawl.visits.byURL(via[0].URL), req.Response, failure)
	return err
}

func firstHop(req *http.Request) *http.Request {
	for req.Response != nil && req.Response.Request != nil {
		req = req.Response.Request
	}
	return req
}

// isRedirect reports whether an http.Client would follow resp.
func isRedirect(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return resp.Header.Get("Location") != ""
	}
	return false
}
