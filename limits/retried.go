package limits

import (
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

const (
	// A request that comes this soon after the same one has failed is the program's own retry.
	retriedWithin = time.Minute
	// A host's failures are forgotten together when there are this many.
	mostFailuresKept = 4096
)

// failure is a request that has used up its retries.
type failure struct {
	at    time.Time
	spell int
}

func failureName(req *http.Request) string { return req.Method + " " + req.URL.String() }

// noteFailure remembers a request that has failed although we retried it.
func (h *host) noteFailure(req *http.Request, attempts *retry.Attempts) {
	if attempts.Count < 2 && !attempts.Retried {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waitedInVain = h.waitedInVain || attempts.WaitedInVain
	if h.failed == nil || len(h.failed) >= mostFailuresKept {
		h.failed = map[string]failure{}
	}
	h.failed[failureName(req)] = failure{time.Now(), attempts.Spell}
}

// recallFailure tells attempts if req is the program's retry of such a request.
func (h *host) recallFailure(req *http.Request, attempts *retry.Attempts) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.failed) == 0 {
		return
	}
	name := failureName(req)
	if earlier, ok := h.failed[name]; ok && !attempts.Began.Before(earlier.at) && attempts.Began.Sub(earlier.at) < retriedWithin {
		attempts.TakeAsRetry(earlier.spell, h.record.Health.Outages)
	}
	delete(h.failed, name)
}
