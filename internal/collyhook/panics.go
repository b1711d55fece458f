package collyhook

import (
	"errors"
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
