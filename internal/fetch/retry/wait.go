package retry

import (
	"context"
	"errors"
	"time"
)

// ErrInterrupted is a request that is not safe to repeat, and was in flight when its queue was stopped. ErrShutDown matches it too.
var ErrInterrupted = errors.New("the request was in flight when the crawl stopped and is not safe to repeat, so it was not sent again")

// ErrShutDown is a request that was still waiting when its crawl or its job was shut down.
var ErrShutDown error = shutDown{}

type shutDown struct{}

func (shutDown) Error() string {
	return "interrupted: the crawl was shut down before the request could leave"
}

func (shutDown) Is(target error) bool { return target == ErrInterrupted }

// Deferred keeps it out of the caches of robots.txt and tdmrep.json, which other jobs go on using.
func (shutDown) Deferred() bool { return true }

// Shutdown has the channels that are closed when a request's crawl and its job are shut down. Either may be nil.
type Shutdown struct{ Crawl, Job <-chan struct{} }

// Ended returns why a request with this context must wait no longer, or nil.
func Ended(ctx context.Context) error {
	shutdown := MarksOf(ctx).Shutdown
	select {
	case <-shutdown.Crawl:
	case <-shutdown.Job:
	default:
		return ctx.Err()
	}
	return ErrShutDown
}

// Sleep is the one place where a request waits. It returns at until, unless that is
// zero, when wake can be received from, or as soon as Ended has an error.
func Sleep(ctx context.Context, until time.Time, wake <-chan struct{}) {
	var timeout <-chan time.Time
	if !until.IsZero() {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		timeout = timer.C
	}
	shutdown := MarksOf(ctx).Shutdown
	select {
	case <-timeout:
	case <-wake:
	case <-ctx.Done():
	case <-shutdown.Crawl:
	case <-shutdown.Job:
	}
}
