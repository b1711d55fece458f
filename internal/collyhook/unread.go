package collyhook

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// errPanicked counts a request that ended in a panic of the user's, which may be recovered further up.
var errPanicked = errors.New("a callback panicked")

// panicked ends a request for which Colly will call no more callbacks.
func (h *Hook) panicked(first *http.Request, v *visit) {
	if v == nil {
		h.lastHop(first, nil, nil, errPanicked)
	} else if h.endVisit(v.request) != nil {
		h.count(v, Classify(errPanicked))
	}
}

// pageBody is a page's body as Colly gets it.
type pageBody struct {
	io.ReadCloser
	hook          *Hook
	visit         *visit
	isError, read bool
}

func (b *pageBody) Read(p []byte) (int, error) {
	b.read = true
	return b.ReadCloser.Read(p)
}

// Close is called on an unread body only after an Abort or a panic in OnResponseHeaders.
func (b *pageBody) Close() error {
	switch {
	case b.read:
	case !b.visit.request.IsAbort():
		b.hook.panicked(nil, b.visit)
	case b.isError && b.visit.job != nil: // an error page is short, and reading it keeps the connection
		attempt.Discard(b.ReadCloser, b.visit.job.cancel)
	}
	return b.ReadCloser.Close()
}

// Peek returns the first n bytes of a page whose headers have come, and leaves them for Colly to read.
func (h *Hook) Peek(r *colly.Request, n int) []byte {
	v := h.visits.byRequest(r)
	if v == nil || v.body == nil || v.body.read {
		return nil
	}
	body := peek.NewBody(v.body.ReadCloser)
	v.body.ReadCloser = body
	start, _ := body.Peek(int64(n)) // Colly meets any error in its place
	return bytes.Clone(start)
}
