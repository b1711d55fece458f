package collyhook

import (
	"errors"
	"io"
	"net/http"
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

// watchedBody notices a panic in OnResponseHeaders: only then, or after an Abort, does Colly close a body unread.
type watchedBody struct {
	io.ReadCloser
	hook  *Hook
	visit *visit
	read  bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.read = true
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	if !b.read && !b.visit.request.IsAbort() {
		b.hook.panicked(nil, b.visit)
	}
	return b.ReadCloser.Close()
}
