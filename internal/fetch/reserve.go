package fetch

import (
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/limits"
)

// Reserve waits until a page could leave, and returns its turn for limits.WithTurn. It returns
// nil if the page needs none or will not be sent; Page then meets the same error, and reports it.
func (c Chain) Reserve(req *http.Request) (turn *limits.Turn) {
	reserve := func(h *hop, req *http.Request, _ rest) (_ *http.Response, err error) {
		if h.isPaced() {
			turn, err = h.Limiter.Reserve(req)
		}
		return nil, err
	}
	ahead := rest{&hop{Chain: c, audience: pages}, []stepFor{{obeyRobots, all}, {obeySiteSignals, all}, {reserve, all}}}
	_, _ = ahead.RoundTrip(c.mark(req, retry.Marks{})) //nolint:bodyclose // There is no response.
	return turn
}

func (h *hop) isPaced() bool { return h.set.Has(Pace) || h.verdict.CrawlDelay > 0 }
