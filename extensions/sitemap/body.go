package sitemap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

var (
	errTrickle = fmt.Errorf("the body is too slow: less than %d KiB in %v", minProgress>>10, stallTime)
	errEndless = fmt.Errorf("the body did not end within %v", maxBodyTime)
)

// watchedBody cancels a request whose body trickles or never ends. Only the
// time spent waiting for the site counts, not the caller's own.
type watchedBody struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.Reader

	waited   time.Duration
	stalled  time.Duration // since the last minProgress bytes
	progress int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if err := context.Cause(b.ctx); err != nil {
		return 0, err
	}
	left, cause := stallTime-b.stalled, errTrickle
	if maxBodyTime-b.waited < left {
		left, cause = maxBodyTime-b.waited, errEndless
	}
	if left <= 0 {
		return 0, cause
	}
	start := time.Now()
	timer := time.AfterFunc(left, func() { b.cancel(cause) })
	n, err := b.body.Read(p)
	timer.Stop()

	took := time.Since(start)
	b.waited += took
	b.stalled += took
	b.progress += n
	if b.progress >= minProgress {
		b.progress, b.stalled = 0, 0
	}
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
		err = context.Cause(b.ctx)
	}
	return n, err
}
