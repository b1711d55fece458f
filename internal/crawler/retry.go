package crawler

import (
	"context"
	"errors"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/base/neterr"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/limits"
)

// tryAgain says where a job goes whose turn did not settle it.
func (c *Crawler) tryAgain(ctx context.Context, w *work, host string, status int, err error) (next frontier.Next, again bool) {
	if err != nil && ctx.Err() != nil {
		return frontier.Next{Host: host}, true
	}
	if _, settled := errors.AsType[*extensions.RobotsError](err); settled {
		return next, false
	}
	paced, _ := errors.AsType[*limits.Error](err)
	switch {
	case errors.Is(err, limits.ErrDeferred):
		// A NotBefore that is never zero keeps the frontier from starting the job at once again.
		return frontier.Next{Host: host, NotBefore: time.Now().Add(max(0, time.Until(paced.RetryAt)))}, true
	case errors.Is(err, limits.ErrThrottled):
		w.throttles++
		paced.Attempts = w.throttles
		again = w.throttles <= c.cfg.Retries
	case neterr.Transient(err), neterr.TransientStatus(status):
		w.transients++
		again = w.transients <= min(transientRetries, c.cfg.Retries)
	}
	if again {
		c.cfg.Log.Debug().Str("event", "retry").Str("host", host).Err(err).Msg("trying again")
	}
	return frontier.Next{Host: host, Back: true}, again
}
