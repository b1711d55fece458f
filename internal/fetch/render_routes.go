package fetch

import (
	"cmp"
	"net/http"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// shellOrPage spares the site a request for a hash route, if its document was fetched for another.
func (h *hop) shellOrPage(req *http.Request, next rest) (_ *http.Response, shared bool, err error) {
	var shell *resource
	if req.Method == http.MethodGet && urls.Route(req.URL) != "" {
		shell = h.set.Rendering.cache.get(h.keyOf(req, "document"), req.URL)
	}
	if shell == nil {
		resp, err := next.RoundTrip(req)
		return resp, false, err
	}
	if h.Sending != nil { // the page counts as requested all the same
		if err := h.Sending(); err != nil {
			return nil, false, err
		}
	}
	if h.NeedsNoTurn != nil {
		h.NeedsNoTurn()
	}
	h.copy = comparison{asked: withHeader(req, shell.asked), sent: withHeader(req, shell.sent)}
	return shell.response(req), true, nil
}

func withHeader(req *http.Request, header http.Header) *http.Request {
	changed := *req
	changed.Header = header
	return &changed
}

func (h *hop) keepShell(req *http.Request, header http.Header, source []byte) {
	if req.Method == http.MethodGet {
		shell := &resource{status: http.StatusOK, header: header, body: source, owner: h.owner()}
		shell.asked, shell.sent = cmp.Or(h.copy.asked, req).Header, cmp.Or(h.copy.sent, h.copy.asked, req).Header
		h.set.Rendering.cache.put(h.keyOf(req, "document"), req.URL, shell, codeLifetime)
	}
}
