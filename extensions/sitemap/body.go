package sitemap

import (
	"cmp"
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

	waited     time.Duration
	progressAt time.Duration // what waited was when minProgress bytes had last come
	progress   int           // bytes since then
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if err := context.Cause(b.ctx); err != nil {
		return 0, err
	}
	deadline, cause := b.progressAt+stallTime, errTrickle
	if maxBodyTime < deadline {
		deadline, cause = maxBodyTime, errEndless
	}
	start := time.Now()
	defer time.AfterFunc(deadline-b.waited, func() { b.cancel(cause) }).Stop()
	n, err := b.body.Read(p)
	b.waited += time.Since(start)
	if b.progress += n; b.progress >= minProgress {
		b.progress, b.progressAt = 0, b.waited
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}
