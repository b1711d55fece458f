package robots

import (
	"context"
	"errors"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// fetch gets the file, and tries again as the retry policy says.
func (f fetcher) fetch(ctx context.Context) (*record, error) {
	attempts := retry.NewAttempts(f.first.WithContext(ctx), retry.Robots, retry.Limits{})
	r, err := f.attempt(ctx)
	for err != nil {
		verdict := attempts.Judge(answerOf(err))
		if _, slow := errors.AsType[sidefile.SlowError](err); slow || verdict.Action != retry.Again {
			return nil, sidefile.Failure("robots.txt could not be fetched from "+urls.Origin(f.first.URL), err)
		}
		if err := verdict.Wait(ctx); err != nil {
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

func answerOf(err error) retry.Answer {
	answer := retry.Answer{Err: err, Challenge: errors.Is(err, limits.ErrChallenge)}
	if held, ok := errors.AsType[*limits.Error](err); ok {
		answer.Status, answer.Wait, answer.Throttle = held.StatusCode, time.Until(held.RetryAt), errors.Is(err, limits.ErrThrottled)
	} else if refused, ok := errors.AsType[*statusError](err); ok {
		answer.Status, answer.Wait = refused.status, refused.retryAfter
	}
	return answer
}
