package robots

import (
	"context"
	"errors"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/retry"
	"github.com/collycrawl/collycrawl/internal/base/sidefile"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// fetch gets the file, and tries again as the retry policy says.
func (f fetcher) fetch(ctx context.Context) (*record, error) {
	attempts := retry.AttemptsFor(f.first.WithContext(ctx), retry.Robots, retry.Limits{})
	r, err := f.attempt(ctx)
	for err != nil {
		if _, later := errors.AsType[*retry.Later](err); later {
			return nil, err
		}
		action, pause := attempts.Judge(retry.Answer{Err: err, Wait: askedWait(err)})
		if _, slow := errors.AsType[sidefile.SlowError](err); slow || action != retry.Again {
			return nil, newFetchError(urls.Origin(f.first.URL), err)
		}
		if err := retry.Pause(ctx, urls.Host(f.first.URL), retry.Robots, pause); err != nil {
			return nil, err
		}
		r, err = f.attemptBy(ctx, attempts.Deadline, err)
	}
	return r, nil
}

// attemptBy gives the earlier error if time runs out: what the site did says more than our deadline.
func (f fetcher) attemptBy(ctx context.Context, deadline time.Time, earlier error) (*record, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	r, err := f.attempt(ctx)
	if err != nil && time.Until(deadline) <= 0 {
		return nil, earlier
	}
	return r, err
}

func askedWait(err error) time.Duration {
	if held, ok := errors.AsType[*limits.Error](err); ok {
		return time.Until(held.RetryAt)
	}
	return retryAfter(err)
}
